#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "analysis/replay/scope.h"
#include "trace/codec/event_decoder.h"

namespace heapscope::analysis {

inline constexpr uint64_t kNever = UINT64_MAX;

// A block from its allocation to its free.
struct BlockRecord {
  uint64_t size;
  trace::Time lifetime;  // kNever for a block that is not freed
  trace::BlockNumber number;
  trace::Time born;
  uint64_t freed_index;  // of that event, or kNever
  trace::StackId stack;
  trace::TypeId type;
  trace::ThreadId thread;
};

// A point between two events, in the terms that a BlockRecord can be compared with.
struct EventPosition {
  uint64_t event_index = kNever;
  trace::BlockNumber next_block = kNever;
};

// The position before the event at index `position` of the batch that the decoder is handing out.
EventPosition position_at(const trace::EventDecoder& decoder, std::span<const trace::Event> batch, uint64_t first_index,
                          size_t position);

// A visitor gets at most trace::kLongestBatch at a time.
using RecordVisitor = std::function<void(std::span<const BlockRecord>)>;

void visit_freed(std::span<const trace::Event> batch, uint64_t first_index, const RecordVisitor& visit);
void visit_unfreed(const trace::EventDecoder& decoder, const RecordVisitor& visit);

}  // namespace heapscope::analysis
