#include "readers/dwarf/node_links.h"

#include <bit>

namespace heapscope::readers::native {

NodeLinks::NodeLinks(Heap& heap, uint64_t block_size, uint64_t offset)
    : heap_(heap), offset_(offset), groups_(heap.blocks().size() / 64 + 1) {
  const std::span<const trace::Block> blocks = heap.blocks();
  for (NodeId node = 0; node < blocks.size(); ++node) {
    if (node % 64 == 0) groups_[node / 64].first_link = links_.size();
    if (blocks[node].size != block_size || heap.is_claimed(node)) continue;
    groups_[node / 64].members |= uint64_t{1} << node % 64;
    links_.push_back(word_at(heap, blocks[node].address + offset));
  }
}

uint64_t NodeLinks::link_of(uint64_t address) {
  const NodeId node = block_starting_at(heap_, address);
  const uint64_t bit = uint64_t{1} << node % 64;
  if (node == trace::kNoNode || (groups_[node / 64].members & bit) == 0) return word_at(heap_, address + offset_);
  const Group& group = groups_[node / 64];
  return links_[group.first_link + std::popcount(group.members & (bit - 1))];
}

}  // namespace heapscope::readers::native
