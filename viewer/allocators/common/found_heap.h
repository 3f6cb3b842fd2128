#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/large_vectors.h"
#include "support/range_set.h"

namespace heapscope::allocators {

struct FoundBlock {
  enum State : uint64_t {
    kLive,
    kNotThePrograms,  // free after all, as in a thread's cache, or one of the allocator's own tables
    kUncertain,       // perhaps in the allocator's hands, so that it is listed but never called a leak
  };

  uint64_t address = 0;
  uint64_t size : 62 = 0;  // usable
  State state : 2 = kLive;

  Range range() const { return {address, address + size}; }
  void doubt() { state = state == kLive ? kUncertain : state; }
};

// What a walk finds of one allocator's heap. Every walker keeps one rule: where it cannot tell what memory is, that
// memory goes to `unread` or its block becomes uncertain. So damage may hide a leak, but never makes one.
struct FoundHeap {
  void add(Range block) { append(blocks, {block.begin, block.size()}); }

  // The block that contains the address, or null. The blocks must be sorted by address.
  FoundBlock* around(uint64_t address);
  FoundBlock* starting_at(uint64_t address);

  // `what` is a noun, such as "a chunk's header". A heap may be damaged all over, so only the first few get a note.
  void note_damage(std::string_view what, uint64_t address);

  std::vector<FoundBlock> blocks;
  std::vector<Range> own_memory;  // the allocator's, free or not; its words outside the blocks hold nothing
  std::vector<Range> unread;      // parts of that which may have live blocks; their words are roots
  std::vector<std::string> notes;
};

}  // namespace heapscope::allocators
