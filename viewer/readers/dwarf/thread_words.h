#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "readers/common/reader.h"

namespace heapscope::readers::native {

// What the threads were working on when they stopped. A constructor or destructor may be under way there: a vector's
// end and an optional's flag change only after the new value is complete, and a count falls before the old one is gone.
class ThreadWords {
 public:
  explicit ThreadWords(Heap& heap) : heap_(heap) {}

  bool point_into(Range range);

 private:
  Heap& heap_;
  std::optional<std::vector<uint64_t>> words_;  // sorted
};

}  // namespace heapscope::readers::native
