#include "support/trace_builder.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>

namespace heapscope::test {

TraceBuilder::TraceBuilder(uint64_t keep)
    : path(scratch / "built.heapscope"),
      writer(Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), catalog, keep) {
  add_thread(add_process("program", trace::kNoProcess));
}

trace::ProcessId TraceBuilder::add_process(const std::string& program, trace::ProcessId parent) {
  const auto id = static_cast<trace::ProcessId>(catalog.processes.size());
  catalog.processes.push_back({.pid = 100 + static_cast<int>(id),
                               .parent = parent,
                               .program = program,
                               .arguments = {program},
                               .start = now_,
                               .allocator = "glibc"});
  return id;
}

trace::ThreadId TraceBuilder::add_thread(trace::ProcessId process, const std::string& name) {
  const auto id = static_cast<trace::ThreadId>(catalog.threads.size());
  catalog.threads.push_back({process, 100 + static_cast<int>(id), name});
  return id;
}

trace::ModuleId TraceBuilder::module(const std::string& file) {
  trace::ModuleId id = 0;
  while (id < catalog.modules.size() && catalog.modules[id].path != file) ++id;
  if (id == catalog.modules.size()) catalog.modules.push_back({file});
  return id;
}

trace::FrameId TraceBuilder::frame(const std::string& description) {
  const auto [entry, is_new] = frames_.try_emplace(description, catalog.frames.size());
  if (!is_new) return entry->second;

  std::vector<std::string> parts = absl::StrSplit(description, '|');
  parts.resize(3);
  const std::pair<std::string, std::string> place = absl::StrSplit(parts[1], ':');
  const trace::Location location{catalog.intern(parts[0]), catalog.intern(place.first),
                                 static_cast<uint32_t>(std::stoul('0' + place.second))};
  catalog.frames.push_back(
      {module(parts[2].empty() ? "/bin/program" : parts[2]), 16 * catalog.frames.size(), {location}});
  return entry->second;
}

trace::StackId TraceBuilder::stack(const std::vector<std::string>& frames) {
  trace::StackId id = 0;
  for (auto outer = frames.rbegin(); outer != frames.rend(); ++outer) {
    const trace::StackNode node{id, frame(*outer)};
    const auto [entry, is_new] = stacks_.try_emplace({node.caller, node.frame}, catalog.stacks.size());
    if (is_new) catalog.stacks.push_back(node);
    id = entry->second;
  }
  return id;
}

trace::BlockNumber TraceBuilder::allocate(trace::StackId stack, uint64_t size, trace::ThreadId thread) {
  live_[writer.next_block()] = {thread, size};
  return writer.allocate(thread, stack, size);
}

void TraceBuilder::free(trace::BlockNumber block) {
  const Allocation allocation = live_.at(block);
  live_.erase(block);
  writer.free(allocation.thread, block, allocation.size);
}

uint64_t TraceBuilder::forget(trace::BlockNumber block) { return live_.extract(block).mapped().size; }

void TraceBuilder::tick(trace::Time time) { writer.tick(now_ = time); }

void TraceBuilder::mark(const std::string& name, trace::ProcessId process) {
  catalog.marks.push_back({process, name, now_, writer.event_count()});
}

void TraceBuilder::add_snapshot(trace::Snapshot snapshot) {
  snapshot.info.time = now_;
  snapshot.info.event_index = writer.event_count();
  if (snapshot.first_edge.empty()) snapshot.first_edge.resize(snapshot.node_count() + 1);
  writer.add_snapshot(trace::pack_snapshot(snapshot));
}

std::string TraceBuilder::finish() {
  for (trace::ProcessId id = 0; id < catalog.processes.size(); ++id) {
    if (catalog.processes[id].ending != trace::Ending::kRunning) continue;
    catalog.edit_process(id).ending = trace::Ending::kExited;
    catalog.edit_process(id).end = now_;
  }
  writer.finish();
  return path;
}

}  // namespace heapscope::test
