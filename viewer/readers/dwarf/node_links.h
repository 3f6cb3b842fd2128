#pragma once

#include <cstdint>
#include <vector>

#include "readers/common/reader.h"

namespace heapscope::readers::native {

// One word of every block of a size. The links of a large container lead all over the heap, and each jump would cost a
// system call. So they are fetched in one pass by address, and followed in our own memory.
class NodeLinks {
 public:
  NodeLinks(Heap& heap, uint64_t block_size, uint64_t offset);

  // The word at the offset from this address, which need not be one of those blocks.
  uint64_t link_of(uint64_t address);

 private:
  // Of 64 blocks in a row: which have the size, and the index of the first one's word.
  struct Group {
    uint64_t members = 0;
    size_t first_link = 0;
  };

  Heap& heap_;
  uint64_t offset_;
  std::vector<Group> groups_;
  std::vector<uint64_t> links_;
};

}  // namespace heapscope::readers::native
