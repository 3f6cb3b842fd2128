#include "readers/swift/dispatch_cache.h"

#include <vector>

#include "snapshot/address_space.h"
#include "snapshot/roots.h"

namespace heapscope::readers::swift {
namespace {

// A dispatch_continuation_s in a cache.
struct CachedContinuation {
  uint64_t flags;
  uint32_t length;  // of the list from here on
  uint64_t next;
  uint64_t stale[5];
};

// Empty unless the lengths count down to the end of a list of such blocks.
std::vector<uint64_t> cache_starting_at(Heap& heap, uint64_t address) {
  std::vector<uint64_t> list;
  for (uint32_t left = half_word_at(heap, address + offsetof(CachedContinuation, length)); left > 0; --left) {
    const NodeId block = block_starting_at(heap, address);
    const auto entry = heap.read<CachedContinuation>(address);
    if (block == trace::kNoNode || !block_fits(heap.blocks()[block], sizeof *entry) || !entry || entry->length != left)
      break;
    list.push_back(address);
    address = entry->next;
    if (left == 1 && address == 0) return list;
  }
  return {};
}

}  // namespace

void explain_cached_continuations(Heap& heap) {
  const LoadedModule* dispatch = module_named(heap, "libdispatch.so");
  if (dispatch == nullptr) return;
  for (const StoppedThread& thread : heap.process().threads) {
    const Range storage = snapshot::static_storage_of(heap.process(), thread);
    for (uint64_t slot = storage.begin; slot < storage.end; slot += kWordSize) {
      const NodeId head = block_starting_at(heap, word_at(heap, slot));
      if (head == trace::kNoNode) continue;
      const trace::Block& block = heap.blocks()[head];
      // Without a stack, a list of a single block is too little evidence.
      if (is_walked(block) ? half_word_at(heap, block.address + offsetof(CachedContinuation, length)) < 2
                           : allocating_module(heap.catalog(), block) != dispatch->id) {
        continue;
      }
      for (const uint64_t entry : cache_starting_at(heap, block.address)) {
        heap.explain(entry + offsetof(CachedContinuation, stale), sizeof CachedContinuation::stale);
      }
    }
  }
}

}  // namespace heapscope::readers::swift
