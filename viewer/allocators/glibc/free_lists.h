#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

namespace heapscope::allocators::glibc {

// Takes the free chunks that look used out of a heap: those in fast bins and thread caches, and those that a stopped
// thread is working on. Each kind is a list through the blocks' first words. Since 2.32, a link is mangled with its own
// address.
class FreeLists {
 public:
  FreeLists(WalkedProcess& process, FoundHeap& heap) : process_(process), heap_(heap) {}

  void remove_fast_bins(Range heads);
  void remove_thread_caches();
  void doubt_chunks_held_by(const process::StoppedThread& thread);
  void doubt_rest_of_broken_lists();  // comes last

 private:
  struct List {
    std::vector<FoundBlock*> blocks;
    uint64_t chunk_size = 0;
    uint64_t broken_at = 0;  // the link that leads to no chunk of this list
    bool has_mangled_link = false;
    bool ends_with_plain_null = false;
  };
  struct LinkForm {
    uint64_t to_block;  // is added to a link to get the address of a block, since fast bins point at headers
    bool is_mangled;
  };
  static const LinkForm kLinkForms[4];

  // The next block, which is null at the end of a list. Nothing if the block does not start with such a link.
  std::optional<FoundBlock*> link_in(const FoundBlock& block, LinkForm form);
  List follow_as(uint64_t slot, LinkForm form, uint64_t chunk_size);
  List follow(uint64_t slot, uint64_t to_block, uint64_t chunk_size);
  void remove(List list);
  bool remove_thread_cache(FoundBlock& block, bool is_known_to_thread);

  WalkedProcess& process_;
  FoundHeap& heap_;
  std::vector<List> removed_;
};

}  // namespace heapscope::allocators::glibc
