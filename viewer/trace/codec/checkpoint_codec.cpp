#include "trace/codec/checkpoint_codec.h"

#include <bit>
#include <utility>

namespace heapscope::trace {

void fields(Is<FoldedMoment> auto& moment, auto&& field) {
  field(1, moment.time);
  field(2, moment.event_index);
  field(3, moment.next_block);
  field(4, moment.live_bytes);
}

void fields(Is<CheckpointHead> auto& head, auto&& field) {
  field(1, head.moments);
  field(2, head.summary);
  field(3, head.recorded_processes);
  field(4, head.next_recorded_process);
  field(5, head.recorded_threads);
  field(6, head.next_recorded_thread);
}

namespace {

enum CellColumn { kCellThread, kCellStack, kCellType, kCellBorn, kCellSpan, kCellCount, kCellBytes, kCellColumns };

// Visits every value of the model in the order of the file, with the bound that it must be below, or 0 if any will do.
void for_each_guess(Is<EventModel> auto& model, size_t predictions, size_t stacks, size_t types, const auto& visit) {
  for (auto& prediction : std::span(model.predictions).first(predictions)) {
    visit(prediction.next_stack.latest, stacks), visit(prediction.next_stack.earlier, stacks);
    visit(prediction.size.latest, 0), visit(prediction.size.earlier, 0);
    visit(prediction.type, types);
  }
  for (auto& lane : model.lanes) {
    visit(lane.stack, stacks), visit(lane.next_slot, 0), visit(lane.recent_cursor, 0);
    for (auto& block : lane.far_cursors) visit(block, 0);
    for (auto& block : lane.recent) visit(block, 0);
  }
  visit(model.thread.latest, 0), visit(model.thread.earlier, 0), visit(model.newest_stack, 0);
}

}  // namespace

Chunk encode_checkpoint(const CheckpointHead& head, const EventModel& model) {
  Column columns[1];
  columns[0].put(model.predictions.size());
  uint64_t last = 0;
  for_each_guess(model, model.predictions.size(), 0, 0,
                 [&](uint64_t value, size_t) { columns[0].put_delta(value, last); });
  Chunk chunk{ChunkKind::kCheckpoint, write_record(head)};
  chunk.take_columns(columns);
  return chunk;
}

CheckpointHead decode_checkpoint_head(std::string_view head, const Catalog& catalog) {
  auto decoded = read_record<CheckpointHead>(head);
  const std::vector<FoldedMoment>& moments = decoded.moments;
  require(!moments.empty() && moments.size() < INT16_MAX && moments[0].event_index == 0 && moments[0].time == 0,
          "a checkpoint without a start");
  for (size_t index = 1; index < moments.size(); ++index) {
    const FoldedMoment &earlier = moments[index - 1], &later = moments[index];
    require(
        earlier.event_index < later.event_index && earlier.time <= later.time && earlier.next_block <= later.next_block,
        "a moment out of order");
  }
  const Totals& totals = decoded.summary.tree;
  require(moments.back().event_index == totals.events && moments.back().time <= decoded.summary.time &&
              moments.back().next_block - moments[0].next_block == totals.allocations &&
              moments.back().next_block < kFirstWalkedNumber,
          "a checkpoint that differs from its totals");
  require(decoded.recorded_processes.size() == catalog.processes.size() &&
              decoded.recorded_threads.size() == catalog.threads.size(),
          "a checkpoint that differs from its catalog");
  return decoded;
}

void decode_event_model(const Chunk& chunk, const Catalog& catalog, EventModel& model) {
  ColumnCursor column(chunk.column(0));
  const size_t predictions = column.get_below(model.predictions.size() + 1, "too many guesses");
  uint64_t last = 0;
  for_each_guess(model, predictions, catalog.stacks.size(), catalog.types.size(), [&](auto& value, size_t bound) {
    require(column.get_delta(last) < bound || bound == 0, "an impossible guess");
    value = static_cast<std::remove_reference_t<decltype(value)>>(last);
  });
}

Chunk encode_folded_cells(std::span<const FoldedCell> cells) {
  Column columns[kCellColumns];
  StackId stack = 0;
  for (const FoldedCell& cell : cells) {
    columns[kCellThread].put(cell.thread);
    columns[kCellStack].put_delta(cell.stack, stack);
    columns[kCellType].put(cell.type);
    columns[kCellBorn].put(cell.born);
    columns[kCellSpan].put(2 * (cell.until - cell.born) + (cell.is_freed ? 0 : 1));
    columns[kCellCount].put(cell.amount.count);
    columns[kCellBytes].put(cell.amount.bytes);
  }
  Chunk chunk{ChunkKind::kFoldedCells};
  chunk.take_columns(columns);
  return chunk;
}

void decode_folded_cells(const Chunk& chunk, const Catalog& catalog, size_t slices, std::vector<FoldedCell>& cells) {
  ColumnCursor columns[kCellColumns];
  chunk.open_columns(columns);
  for (StackId stack = 0; !columns[kCellThread].empty();) {
    FoldedCell& cell = cells.emplace_back();
    cell.thread = columns[kCellThread].get_below(catalog.threads.size(), "an unknown thread");
    cell.stack = columns[kCellStack].get_delta(stack);
    require(stack < catalog.stacks.size(), "an unknown stack");
    cell.type = columns[kCellType].get_below(catalog.types.size(), "an unknown type");
    cell.born = columns[kCellBorn].get_below(slices, "an unknown slice");
    const uint32_t span = columns[kCellSpan].get_below(2 * (slices - cell.born), "an unknown slice");
    cell.until = cell.born + span / 2;
    cell.is_freed = span % 2 == 0;
    cell.amount.count = columns[kCellCount].get();
    cell.amount.bytes = columns[kCellBytes].get();
  }
}

void FoldedBlockEncoder::add(BlockNumber number, const LiveBlock& block) {
  columns_[kNumber].put(number - std::exchange(number_, number));
  columns_[kBorn].put(block.born - std::exchange(born_, block.born));
  columns_[kSize].put(block.size);
  columns_[kThread].put(block.thread);
  columns_[kStack].put(block.stack);
  columns_[kType].put(std::rotl(block.type, 1));  // brings kTypeFromHook to the low end
  ++size_;
}

Chunk FoldedBlockEncoder::finish_chunk() {
  Chunk chunk{ChunkKind::kFoldedBlocks};
  chunk.take_columns(columns_);
  number_ = born_ = size_ = 0;
  return chunk;
}

void for_each_folded_block(const Chunk& chunk, const Catalog& catalog,
                           const std::function<void(BlockNumber, const LiveBlock&)>& visit) {
  using Columns = FoldedBlockEncoder;
  ColumnCursor columns[Columns::kColumns];
  chunk.open_columns(columns);
  LiveBlock block{};
  for (BlockNumber number = 0; !columns[Columns::kNumber].empty();) {
    number += columns[Columns::kNumber].get();
    block.born += columns[Columns::kBorn].get();
    block.size = columns[Columns::kSize].get();
    block.thread = columns[Columns::kThread].get_below(catalog.threads.size(), "an unknown thread");
    block.process = catalog.threads[block.thread].process;
    block.stack = columns[Columns::kStack].get_below(catalog.stacks.size(), "an unknown stack");
    block.type = std::rotr(columns[Columns::kType].get_below(2 * catalog.types.size(), "an unknown type"), 1);
    visit(number, block);
  }
}

}  // namespace heapscope::trace
