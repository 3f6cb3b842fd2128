#pragma once

#include <cstdint>

#include "trace/model/amount.h"
#include "trace/model/ids.h"

// What a bounded trace keeps of the events that it has dropped. A few moments divide that past into slices: slice i
// lies between moments i and i + 1. The last moment is where the kept events begin.
namespace heapscope::trace {

// A point between two events. Between two moments, the live bytes never exceed those of the higher one.
struct FoldedMoment {
  Time time = 0;
  uint64_t event_index = 0;
  BlockNumber next_block = 0;
  uint64_t live_bytes = 0;
};

// The blocks of one thread, stack and type that were born in one slice and stopped being live in another.
// Blocks that are still live at the last moment are in no cell: the trace keeps each of them.
struct FoldedCell {
  ThreadId thread = 0;
  StackId stack = 0;
  TypeId type = 0;
  uint16_t born = 0;
  uint16_t until = 0;
  bool is_freed = false;  // else their process ended
  Amount amount;
};

}  // namespace heapscope::trace
