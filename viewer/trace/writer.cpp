#include "trace/writer.h"

#include <algorithm>

#include "trace/catalog_codec.h"
#include "trace/writing_thread.h"

namespace heapscope::trace {
namespace {

// A chunk ends at the first tick after this many events, so that each of its events lies between two of its ticks.
constexpr uint64_t kChunkEvents = 1 << 22;
constexpr uint64_t kMostChunkEvents = 2 * kChunkEvents;

}  // namespace

struct Writer::State {
  State(Descriptor file, Catalog& catalog) : catalog(catalog), thread(std::move(file)) {}

  uint64_t chunk_start() const { return ticks.front().events; }

  Catalog& catalog;
  CatalogEncoder catalog_encoder;
  size_t stacks_sent = 1;
  size_t threads_sent = 0;
  std::vector<Tick> ticks = {Tick()};  // from the end of the last chunk on
  WriteJob job;                        // the one being filled
  bool finished = false;
  WritingThread thread;
};

Writer::Writer(Descriptor file, Catalog& catalog) : state_(std::make_unique<State>(std::move(file), catalog)) {}

Writer::~Writer() { flush(); }

void Writer::tick(Time now) {
  std::vector<Tick>& ticks = state_->ticks;
  const Tick tick{event_count(), std::max(now, ticks.back().time)};
  if (tick.events == ticks.back().events && tick.time == ticks.back().time) return;
  // Of a row of ticks without events between them, only the first and the last say anything.
  if (ticks.size() > 1 && ticks[ticks.size() - 2].events == tick.events) ticks.pop_back();
  ticks.push_back(tick);
  if (tick.events - state_->chunk_start() >= kChunkEvents) flush();
}

void Writer::name(BlockNumber block, TypeId type) {
  state_->job.names.push_back({block, type});
  if (state_->job.names.size() > 2 * kBatchEvents) send_batch();
}

void Writer::end_process(ProcessId process) { push({0, process, 0, RawEvent::tag_of(EventKind::kProcessEnd, 0)}); }

void Writer::add_snapshot(Snapshot snapshot) {
  snapshot.info.event_index = std::min(snapshot.info.event_index, event_count());
  state_->job.snapshot = std::move(snapshot);
  flush();
}

void Writer::flush() {
  State& state = *state_;
  if (state.ticks.back().events < event_count()) state.ticks.push_back({event_count(), state.ticks.back().time});
  state.job.ticks = std::exchange(state.ticks, {state.ticks.back()});
  state.job.catalog = state.catalog_encoder.encode_changes(state.catalog);
  const std::vector<StackNode>& stacks = state.catalog.stacks;
  state.job.stacks.assign(stacks.begin() + std::exchange(state.stacks_sent, stacks.size()), stacks.end());
  send_batch();
}

void Writer::flush_and_wait() {
  flush();
  state_->thread.wait_until_written();
}

void Writer::finish() {
  state_->job.ends_trace = true;
  flush();
  state_->finished = true;
  state_->thread.wait_until_written();
}

std::string Writer::failure() const { return state_->thread.failure(); }

void Writer::next_batch() {
  if (event_count() - state_->chunk_start() >= kMostChunkEvents) {
    flush();
  } else if (next_ != nullptr) {
    send_batch();
  }
  state_->job.events = state_->thread.spare_buffer();
  next_ = state_->job.events.get();
  end_ = next_ + kBatchEvents;
  events_after_batch_ += kBatchEvents;
}

void Writer::send_batch() {
  State& state = *state_;
  WriteJob job = std::exchange(state.job, {.first_block = next_block_});
  job.event_count = next_ - job.events.get();
  job.end_block = next_block_;
  for (; state.threads_sent < state.catalog.threads.size(); ++state.threads_sent) {
    job.new_threads.push_back(state.catalog.threads[state.threads_sent].process);
  }
  events_after_batch_ = event_count();
  next_ = end_ = nullptr;
  if (!state.finished) state.thread.submit(std::move(job));
}

}  // namespace heapscope::trace
