#include "allocators/common/found_heap.h"

#include <fmt/core.h>

#include <algorithm>

namespace heapscope::allocators {

FoundBlock* FoundHeap::around(uint64_t address) {
  const auto after = std::partition_point(blocks.begin(), blocks.end(),
                                          [&](const FoundBlock& block) { return block.address <= address; });
  return after != blocks.begin() && after[-1].range().contains(address) ? &after[-1] : nullptr;
}

FoundBlock* FoundHeap::starting_at(uint64_t address) {
  FoundBlock* block = around(address);
  return block != nullptr && block->address == address ? block : nullptr;
}

void FoundHeap::note_damage(std::string_view what, uint64_t address) {
  constexpr size_t kMostNotes = 3;
  if (notes.size() >= kMostNotes) return;
  notes.push_back(fmt::format(
      "{} at {:#x} is corrupt, or a thread was changing it; the blocks around it are not judged", what, address));
}

}  // namespace heapscope::allocators
