#include "trace/writer.h"

#include <algorithm>

#include "trace/codec/block_types.h"
#include "trace/codec/catalog_codec.h"
#include "trace/codec/stack_codec.h"
#include "trace/writing_thread.h"

namespace heapscope::trace {
namespace {

// A chunk ends at the first tick after this many events, so that each of its events lies between two of its ticks.
// Folds work in whole chunks, so one must be a small part of the trace even at 5 bytes an event.
uint64_t chunk_events_for(uint64_t keep) { return std::min<uint64_t>(keep / 256, 1 << 22); }

}  // namespace

struct Writer::State {
  State(Descriptor file, Catalog& catalog, uint64_t keep)
      : catalog(catalog), chunk_events(chunk_events_for(keep)), thread(std::move(file), keep) {}

  uint64_t chunk_start() const { return ticks.front().events; }
  void submit(WriteJob job) {
    if (!finished) thread.submit(std::move(job));
  }

  Catalog& catalog;
  const uint64_t chunk_events;
  CatalogEncoder catalog_encoder;
  size_t stacks_sent = 1;
  std::vector<BlockName> late_names;
  std::vector<Tick> ticks = {Tick()};  // from the end of the last chunk on
  bool finished = false;
  WritingThread thread;
};

Writer::Writer(Descriptor file, Catalog& catalog, uint64_t keep, BlockNumber first_block) : events_(first_block) {
  if (keep == 0) keep = default_keep(file);
  state_ = std::make_unique<State>(std::move(file), catalog, keep);
}

Writer::~Writer() {
  try {
    flush();
  } catch (const std::exception&) {
    return;  // nobody is left to tell, and the trace reads as incomplete
  }
}

void Writer::tick(Time now) {
  std::vector<Tick>& ticks = state_->ticks;
  const Tick tick{event_count(), std::max(now, ticks.back().time)};
  if (tick.events == ticks.back().events && tick.time == ticks.back().time) return;
  // Of a row of ticks without events between them, only the first and the last say anything.
  if (ticks.size() > 1 && ticks[ticks.size() - 2].events == tick.events) ticks.pop_back();
  ticks.push_back(tick);
  // A mark takes as much of the file as some ten events.
  if (tick.events - state_->chunk_start() + 10 * state_->catalog.marks.size() >= state_->chunk_events) flush();
}

void Writer::name(BlockNumber block, TypeId type) {
  if (!events_.name(block, type)) state_->late_names.push_back({block, type});
}

void Writer::end_process(ProcessId process) {
  if (events_.is_batch_full()) make_room();
  events_.start_turn(0);
  thread_ = kNoThread;
  tally_.end_process(process);
  events_.end_process(process);
}

void Writer::add_snapshot(PackedSnapshot snapshot) {
  flush();
  state_->submit(std::move(snapshot));
}

void Writer::flush() {
  State& state = *state_;
  note_refused_snapshots();
  std::vector<Chunk> chunks;
  if (std::optional<Chunk> changes = state.catalog_encoder.encode_changes(state.catalog))
    chunks.push_back(std::move(*changes));
  const std::span<const StackNode> stacks = state.catalog.stacks;
  if (const size_t sent = std::exchange(state.stacks_sent, stacks.size()); sent < stacks.size()) {
    chunks.push_back(encode_stacks(sent, stacks.subspan(sent)));
  }
  if (!state.late_names.empty()) chunks.push_back(encode_late_names(std::exchange(state.late_names, {})));

  if (state.ticks.back().events < event_count()) state.ticks.push_back({event_count(), state.ticks.back().time});
  if (const std::vector<Tick> ticks = std::exchange(state.ticks, {state.ticks.back()}); ticks.size() > 1) {
    chunks.push_back(events_.finish_chunk(ticks));
    chunks.back().head = write_record(tally_.summarise(ticks));
  }
  if (!chunks.empty()) state.submit(std::move(chunks));
}

void Writer::note_refused_snapshots() {
  for (const SnapshotInfo& snapshot : state_->thread.take_refused_snapshots()) {
    state_->catalog.add_note(snapshot.process, "a snapshot was too large for the trace; record with a larger --keep");
    if (ends_process(snapshot.cause)) state_->catalog.edit_process(snapshot.process).has_lost_snapshot = true;
  }
}

void Writer::flush_and_forget() {
  flush();
  // A process's parent may still report how it ended, and its last snapshot may still bring a note.
  constexpr Time kAfterword = 10'000'000'000;
  const Time now = state_->ticks.back().time;
  state_->catalog.processes.forget_if(
      [&](const Process& process) { return process.end != 0 && process.end + kAfterword < now; });
  state_->catalog.threads.forget_if([](const Thread& thread) { return thread.end != 0; });
}

void Writer::wait_until_written() { state_->thread.wait_until_written(); }

void Writer::finish() {
  flush();
  wait_until_written();
  flush();  // with the notes on snapshots that found no room
  state_->submit(EndOfTrace());
  state_->finished = true;
  state_->thread.wait_until_written();
}

std::string Writer::failure() const { return state_->thread.failure(); }

TraceHandle& Writer::handle() { return state_->thread.handle(); }

[[gnu::flatten]] void Writer::prepare_slowly(ThreadId thread) {
  if (events_.is_batch_full()) make_room();
  thread_ = kNoThread;  // in case memory runs out between the two
  events_.start_turn(thread);
  tally_.enter(state_->catalog.threads[thread].process);
  thread_ = thread;
}

[[gnu::noinline]] void Writer::make_room() {
  if (event_count() - state_->chunk_start() >= 2 * state_->chunk_events) flush();
  events_.start_batch();
}

}  // namespace heapscope::trace
