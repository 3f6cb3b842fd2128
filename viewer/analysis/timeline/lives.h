#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "analysis/replay/scope.h"
#include "trace/codec/event_decoder.h"

namespace heapscope::analysis {

inline constexpr uint64_t kNever = UINT64_MAX;

// A block from its allocation to its free.
struct Life {
  uint64_t size;
  trace::Time lifetime;  // kNever for a block that is not freed
  trace::BlockNumber number;
  trace::Time born;
  uint64_t freed_index;  // of that event, or kNever
  trace::StackId stack;
  trace::TypeId type;
  trace::ThreadId thread;
};

// A point between two events, in the terms that a Life can be compared with.
struct Cut {
  uint64_t event_index = kNever;
  trace::BlockNumber next_block = kNever;
};

// Within the batch that the decoder is handing out, before the event at `position`.
Cut cut_at(const trace::EventDecoder& decoder, std::span<const trace::Event> batch, uint64_t first_index,
           size_t position);

// Gets at most trace::kLongestBatch at a time.
using LifeVisitor = std::function<void(std::span<const Life>)>;

void visit_freed(std::span<const trace::Event> batch, uint64_t first_index, const LifeVisitor& visit);
void visit_unfreed(const trace::EventDecoder& decoder, const LifeVisitor& visit);

}  // namespace heapscope::analysis
