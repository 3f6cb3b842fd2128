#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "support/range_set.h"

namespace heapscope::process {

// Some ranges of a process that is stopped, copied with one system call. Readers come back to a page several times,
// and each call for a few pages costs more than their bytes do.
class CopiedRanges {
 public:
  CopiedRanges() = default;
  // The ranges ascend. It stays empty if they are too large or too many, or if one cannot be read.
  CopiedRanges(int tid, std::span<const Range> ranges);

  bool read(uint64_t address, std::span<std::byte> into) const;  // false unless one range has all of it

 private:
  struct Copy {
    Range range;
    size_t offset;  // in `bytes_`
  };

  std::vector<Copy> copies_;
  std::unique_ptr<std::byte[]> bytes_;
};

}  // namespace heapscope::process
