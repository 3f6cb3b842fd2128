#include "analysis/events/test_runs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "names/test_functions.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

// A test has a thread of its own, on whose stack the harness names it. A thread that it starts frees, before anything
// else, a block in which its parent passed it the closure to run.
class RustTestThreads {
 public:
  RustTestThreads(const trace::Catalog& catalog, std::span<const trace::BlockNumber> wanted)
      : catalog_(catalog), wanted_(wanted), threads_(catalog.threads.size()), tests_(catalog.stacks.size(), kUnseen) {
    found_.run_of_thread.assign(wanted.size(), kNoRun);
  }

  void allocate(const trace::Event& event) {
    next_block_ = event.block + 1;
    ThreadState& thread = threads_[event.thread];
    const uint32_t test = test_of(event.stack);
    if (test == kOutside) {
      if (std::exchange(thread.is_in_test, false)) thread.run = kNoRun;
    } else if (!std::exchange(thread.is_in_test, true)) {
      thread.run = found_.runs.size();
      found_.runs.push_back({name_of_thread(event.thread), "", event.block});
    }
    if (thread.is_in_test) {
      TestRun& run = found_.runs[thread.run];
      run.end = next_block_;
      if (run.key.empty() && !paths_[test].empty()) name_after(paths_[test], event.thread, run);
    }
    if (thread.run != kNoRun) thread.last_run = thread.run;
    while (next_wanted_ < wanted_.size() && wanted_[next_wanted_] <= event.block) {
      if (wanted_[next_wanted_] == event.block) found_.run_of_thread[next_wanted_] = thread.run;
      ++next_wanted_;
    }
  }

  void free(const trace::Event& event) {
    if (event.freed_by >= threads_.size()) return;
    ThreadState& thread = threads_[event.freed_by];
    if (thread.is_in_test) found_.runs[thread.run].end = next_block_;
    if (event.freed_by == event.thread || std::exchange(thread.has_parent, true) || thread.is_in_test) return;
    thread.run = thread.last_run = threads_[event.thread].last_run;
  }

  TestRuns take() { return std::move(found_); }

 private:
  static constexpr uint32_t kUnseen = UINT32_MAX, kOutside = kUnseen - 1;

  struct ThreadState {
    uint32_t run = kNoRun;
    uint32_t last_run = kNoRun;  // which outlasts the test, since a thread may start after its parent has ended
    bool is_in_test = false;
    bool has_parent = false;
  };

  // An index into `paths_`, or kOutside.
  uint32_t test_of(trace::StackId stack) {
    if (tests_[stack] != kUnseen) return tests_[stack];
    const std::vector<trace::StringId> functions = functions_from_outermost(catalog_, stack);
    auto at = std::ranges::find_if(functions,
                                   [&](trace::StringId id) { return names::is_rust_test_caller(catalog_.text(id)); });
    if (at == functions.end()) return tests_[stack] = kOutside;
    std::string_view path;
    while (++at != functions.end() && (path = names::rust_test_of_closure(catalog_.text(*at))).empty()) {
      if (!names::passes_call_on(catalog_.text(*at))) break;
    }
    paths_.push_back(path);
    return tests_[stack] = paths_.size() - 1;
  }

  // The optimiser merges identical tests, so the thread's name has to agree. A thread that allocated before it was
  // named still has the program's name.
  void name_after(std::string_view path, trace::ThreadId id, TestRun& run) const {
    const std::string_view name = path.substr(path.find("::") + 2);  // without the crate
    const trace::Thread& thread = catalog_.threads[id];
    if (!name.starts_with(thread.name) &&
        !base_name(catalog_.processes[thread.process].program).starts_with(thread.name))
      return;
    run.key = path;
    run.name = name;
  }

  // An optimised test without debug information has no name but its thread's, which the kernel cuts.
  std::string name_of_thread(trace::ThreadId id) const {
    constexpr size_t kLongestThreadName = 15;
    const trace::Thread& thread = catalog_.threads[id];
    if (thread.tid == catalog_.processes[thread.process].pid) return "";
    return thread.name + (thread.name.size() == kLongestThreadName ? "…" : "");
  }

  const trace::Catalog& catalog_;
  std::span<const trace::BlockNumber> wanted_;
  size_t next_wanted_ = 0;
  trace::BlockNumber next_block_ = 0;
  std::vector<ThreadState> threads_;
  std::vector<uint32_t> tests_;  // by stack
  std::vector<std::string_view> paths_;
  TestRuns found_;
};

// Swift Testing prints a test's display name if it has one, and stacks have its function. The library can only infer
// which belongs to which. Once one such inference is doubtful, a block that is assigned by its stack gets the name of
// the function.
void separate_doubtful_display_names(std::span<const trace::TestEdge* const> edges, std::vector<TestRun>& runs) {
  absl::flat_hash_map<std::string_view, std::string_view> name_of_function;
  bool has_display_names = false, is_doubtful = false;
  for (const trace::TestEdge* edge : edges) {
    if (!edge->begins) continue;
    has_display_names |= !edge->function.empty();
    const std::string_view function = edge->function.empty() ? edge->name : edge->function;
    is_doubtful |=
        !function.ends_with(')') || name_of_function.emplace(function, edge->name).first->second != edge->name;
  }
  if (!has_display_names || !is_doubtful) return;
  for (TestRun& run : runs) run.is_named_by_key = run.key.ends_with(')');
}

}  // namespace

TestRuns announced_runs(std::span<const trace::TestEdge* const> edges) {
  std::vector<TestRun> runs;
  absl::flat_hash_map<std::string_view, std::deque<size_t>> running;
  for (const trace::TestEdge* edge : edges) {
    if (edge->begins) {
      running[edge->name].push_back(runs.size());
      runs.push_back(
          {edge->name, names::key_of_test(edge->function.empty() ? edge->name : edge->function), edge->next_block});
    } else if (const auto open = running.find(edge->name); open != running.end()) {
      runs[open->second.front()].end = edge->next_block;
      open->second.pop_front();
      if (open->second.empty()) running.erase(open);
    }
  }
  separate_doubtful_display_names(edges, runs);
  return {std::move(runs)};
}

TestRuns replay_rust_runs(const trace::Reader& reader, trace::ProcessId process,
                          std::span<const trace::BlockNumber> blocks) {
  RustTestThreads threads(reader.catalog(), blocks);
  reader.replay([&](std::span<const trace::Event> events, uint64_t /*first_index*/) {
    for (const trace::Event& event : events) {
      if (event.process != process) continue;
      if (event.kind == trace::EventKind::kProcessEnd) return false;
      if (event.kind == trace::EventKind::kAllocate) threads.allocate(event);
      if (event.kind == trace::EventKind::kFree) threads.free(event);
    }
    return true;
  });
  return threads.take();
}

std::vector<trace::StringId> functions_from_outermost(const trace::Catalog& catalog, trace::StackId stack) {
  std::vector<trace::StringId> functions;
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    for (const trace::Location& location : catalog.frames[catalog.stacks[stack].frame].locations)
      functions.push_back(location.function);
  }
  std::ranges::reverse(functions);
  return functions;
}

}  // namespace heapscope::analysis
