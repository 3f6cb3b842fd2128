#include "analysis/timeline/block_records.h"

#include <utility>

namespace heapscope::analysis {

EventPosition position_at(const trace::EventDecoder& decoder, std::span<const trace::Event> batch, uint64_t first_index,
                          size_t position) {
  return {first_index + position, decoder.live_blocks().next_number() - allocations_among(batch.subspan(position))};
}

void visit_freed(std::span<const trace::Event> batch, uint64_t first_index, const RecordVisitor& visit) {
  // The frees are picked out without a branch on the kind, which follows no pattern that a processor predicts.
  uint32_t positions[trace::kLongestBatch];
  size_t count = 0;
  for (uint32_t position = 0; position < batch.size(); ++position) {
    positions[count] = position;
    count += batch[position].kind == trace::EventKind::kFree;
  }
  BlockRecord records[trace::kLongestBatch];
  for (size_t at = 0; at < count; ++at) {
    const trace::Event& event = batch[positions[at]];
    records[at] = {event.size,
                   event.time - event.born,
                   event.block,
                   event.born,
                   first_index + positions[at],
                   event.stack,
                   event.type,
                   event.thread};
  }
  visit({records, count});
}

void visit_unfreed(const trace::EventDecoder& decoder, const RecordVisitor& visit) {
  BlockRecord records[trace::kLongestBatch];
  size_t count = 0;
  decoder.live_blocks().for_each([&](trace::BlockNumber number, const trace::LiveBlock& block) {
    if (count == trace::kLongestBatch) visit({records, std::exchange(count, 0)});
    records[count++] = {block.size, kNever, number, block.born, kNever, block.stack, block.type, block.thread};
  });
  visit({records, count});
}

}  // namespace heapscope::analysis
