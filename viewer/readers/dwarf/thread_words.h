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

  // Whether a container may be destroying the elements in this block. It forgets them only when all are gone.
  bool may_be_clearing(NodeId storage);

 private:
  bool is_any_destroying();

  Heap& heap_;
  std::optional<bool> is_destroying_;
  std::optional<std::vector<uint64_t>> words_;  // sorted
};

}  // namespace heapscope::readers::native
