#include "record/recording/recording.h"

#include <ctime>

#include "trace/model/generated_code.h"

namespace heapscope::record {
namespace {

trace::Catalog catalog_with(const trace::Settings& settings) {
  trace::Catalog catalog;
  catalog.settings = settings;
  catalog.settings.started_at = std::time(nullptr);
  return catalog;
}

}  // namespace

Recording::Recording(Descriptor file, const trace::Settings& settings, uint64_t keep)
    : catalog(catalog_with(settings)),
      writer(std::move(file), catalog, keep),
      stacks(catalog),
      modules(catalog),
      peaks(catalog, writer),
      workers({calls, catalog, stacks, modules}) {}

void Recording::note_size(protocol::Word extent, uint64_t size) {
  // Beyond this many, rounding is a negligible part of blocks so large.
  constexpr size_t kMaxLargeSizes = 1 << 16;
  if (size < small_sizes_seen_.size()) {
    small_sizes_seen_[size] = true;
  } else if (large_sizes_seen_.size() == kMaxLargeSizes || !large_sizes_seen_.insert(size).second) {
    return;
  }
  catalog.block_sizes.push_back({size, size + protocol::slack_of(extent, size)});
}

void Recording::note_other_function(trace::StackId stack, uint8_t function) {
  function_of_stack_.resize(catalog.stacks.size());
  function_of_stack_[stack] = function;
  const trace::FrameId frame = catalog.stacks[stack].frame;
  if (function != 0 && function < std::size(protocol::kAllocatorFunctionNames) &&
      functions_seen_.emplace(frame, function).second)
    catalog.allocator_calls.push_back({frame, protocol::kAllocatorFunctionNames[function]});
}

void Recording::add_interpreted_frame(const protocol::InterpretedFrame& event, std::string_view text) {
  if (interpreted_code_ == 0) interpreted_code_ = modules.add_module({}, std::string(trace::kInterpretedCode));
  const size_t known = catalog.frames.size(), function_size = std::min(event.function_size, text.size());
  if (stacks.frame_id(event.frame) != known) return;
  const auto line = static_cast<uint32_t>(event.line);
  catalog.frames.back() = {
      interpreted_code_,
      line,
      {{catalog.intern(text.substr(0, function_size)), catalog.intern(text.substr(function_size)), line}}};
}

void Recording::name_new_frames() {
  if (frames_sent_for_names_ == catalog.frames.size() || is_naming_due_.exchange(true)) return;
  frames_sent_for_names_ = catalog.frames.size();
  workers.submit({[this](Workspace& workspace) {
    is_naming_due_ = false;
    workspace.name_frames();
    workspace.publish();
  }});
}

void Recording::settle_names(std::function<void()> afterwards) {
  workers.submit({[afterwards = std::move(afterwards)](Workspace& workspace) {
    try {
      workspace.type_stacks();
      workspace.publish();
    } catch (const std::bad_alloc&) {
      workspace.forget_readers();  // the frames keep their addresses, for `symbolize`
    }
    afterwards();
  }});
}

void Recording::await_workers() {
  for (calls.serve(); !workers.is_idle(); calls.serve()) calls.await_call(std::chrono::milliseconds(1));
}

void Recording::add_snapshot(trace::PackedSnapshot snapshot, std::optional<trace::ResidentAccount> account) {
  if (snapshot.info.cause == trace::SnapshotCause::kPeak) return peaks.hold(std::move(snapshot), now());
  peaks.write_those_of(snapshot.info.process);
  if (account) catalog.accounts.push_back(std::move(*account));
  writer.add_snapshot(std::move(snapshot));
}

}  // namespace heapscope::record
