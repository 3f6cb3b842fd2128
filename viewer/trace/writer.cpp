#include "trace/writer.h"

#include <algorithm>

#include "trace/codec/block_types.h"
#include "trace/codec/catalog_codec.h"
#include "trace/codec/event_encoder.h"
#include "trace/codec/stack_codec.h"
#include "trace/codec/tally.h"
#include "trace/writing_thread.h"

namespace heapscope::trace {
namespace {

// A chunk ends at the first tick after this many events, so that each of its events lies between two of its ticks.
constexpr uint64_t kChunkEvents = 1 << 22;
constexpr uint64_t kMostChunkEvents = 2 * kChunkEvents;

}  // namespace

struct Writer::State {
  State(Descriptor file, Catalog& catalog, BlockNumber first_block)
      : catalog(catalog), event_encoder(first_block), first_block_of_batch(first_block), thread(std::move(file)) {}

  uint64_t chunk_start() const { return ticks.front().events; }
  void submit(WriteJob job) {
    if (!finished) thread.submit(std::move(job));
  }

  Catalog& catalog;
  CatalogEncoder catalog_encoder;
  EventEncoder event_encoder;
  Tally tally;
  size_t stacks_sent = 1;
  size_t threads_tallied = 0;
  BlockNumber first_block_of_batch;
  std::vector<TypeId> types_of_batch;  // empty unless one of its blocks has a name
  std::vector<BlockName> late_names;
  std::vector<Tick> ticks = {Tick()};  // from the end of the last chunk on
  bool finished = false;
  WritingThread thread;
};

Writer::Writer(Descriptor file, Catalog& catalog, BlockNumber first_block)
    : next_block_(first_block), state_(std::make_unique<State>(std::move(file), catalog, first_block)) {}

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
  if (tick.events - state_->chunk_start() >= kChunkEvents) flush();
}

void Writer::name(BlockNumber block, TypeId type) {
  State& state = *state_;
  if (block < state.first_block_of_batch) return state.late_names.push_back({block, type});
  state.types_of_batch.resize(batch_.size());
  state.types_of_batch.at(block - state.first_block_of_batch) = type;
}

void Writer::end_process(ProcessId process) { push({0, process, 0, RawEvent::tag_of(EventKind::kProcessEnd, 0)}); }

void Writer::add_snapshot(PackedSnapshot snapshot) {
  flush();
  state_->submit(std::move(snapshot));
}

void Writer::flush() {
  State& state = *state_;
  encode_batch();
  if (std::optional<Chunk> changes = state.catalog_encoder.encode_changes(state.catalog)) {
    state.submit(std::move(*changes));
  }
  const std::span<const StackNode> stacks = state.catalog.stacks;
  if (const size_t sent = std::exchange(state.stacks_sent, stacks.size()); sent < stacks.size()) {
    state.submit(encode_stacks(sent, stacks.subspan(sent)));
  }
  if (!state.late_names.empty()) state.submit(encode_late_names(std::exchange(state.late_names, {})));

  if (state.ticks.back().events < event_count()) state.ticks.push_back({event_count(), state.ticks.back().time});
  const std::vector<Tick> ticks = std::exchange(state.ticks, {state.ticks.back()});
  if (ticks.size() == 1) return;
  Chunk events = state.event_encoder.finish_chunk(ticks);
  events.head = write_record(state.tally.summarise(ticks));
  state.submit(std::move(events));
}

void Writer::wait_until_written() { state_->thread.wait_until_written(); }

void Writer::finish() {
  flush();
  state_->submit(Chunk{ChunkKind::kEnd});
  state_->finished = true;
  state_->thread.wait_until_written();
}

std::string Writer::failure() const { return state_->thread.failure(); }

void Writer::make_room() { event_count() - state_->chunk_start() >= kMostChunkEvents ? flush() : encode_batch(); }

void Writer::encode_batch() {
  State& state = *state_;
  for (; state.threads_tallied < state.catalog.threads.size(); ++state.threads_tallied) {
    state.tally.add_thread(state.catalog.threads[state.threads_tallied].process);
  }
  const std::span<const RawEvent> events(batch_.data(), std::exchange(batch_size_, 0));
  state.tally.add(events);
  state.event_encoder.add(events, state.types_of_batch);
  state.types_of_batch.clear();
  state.first_block_of_batch = next_block_;
  events_before_batch_ += events.size();
}

}  // namespace heapscope::trace
