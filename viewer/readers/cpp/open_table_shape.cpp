#include "readers/cpp/open_table_shape.h"

namespace heapscope::readers::native {

// Besides the slots it has a few bytes for each, and a header. A larger block is an allocator's pool.
NodeId OpenTableShape::block_of(Walk& walk, const Slots& slots) const {
  constexpr uint64_t kLargestHeader = 256;
  const NodeId node = walk.heap().block_at(slots.first);
  if (node == kNoNode || walk.heap().is_claimed(node)) return kNoNode;
  const trace::Block& block = walk.block(node);
  const uint64_t offset = slots.first - block.address;
  const bool has_room = offset <= block.size && slots.count <= (block.size - offset) / stride(walk);
  return has_room && least_size(block) <= (slots.count + 1) * (stride(walk) + kWordSize) + kLargestHeader ? node
                                                                                                          : kNoNode;
}

void OpenTableShape::read_node(Walk& walk, const Place& place, uint64_t slot, uint64_t index) const {
  const uint64_t address = walk.word(slot);
  const NodeId node = walk.block_starting_at(address, *value_in_node_ + element(walk).size);
  // A node may end with its key's text, but an allocator's pool is larger.
  if (node == kNoNode || walk.heap().is_claimed(node) || least_size(walk.block(node)) >= element(walk).size + kPageSize)
    return;
  walk.heap().explain(slot, kWordSize);
  own(walk, place, 0, node);
  read_run(walk, place, node, address + *value_in_node_, 1, index);
}

void OpenTableShape::read(Walk& walk, const Place& place) const {
  const uint64_t size = stride(walk);
  const Slots slots = size != 0 ? slots_of(walk, place.address) : Slots{};
  const bool is_inline = slots.pointers.size() == 0;
  const NodeId block = is_inline ? place.owner : block_of(walk, slots);
  if (slots.count == 0 || block == kNoNode) return;
  if (!is_inline) {
    own(walk, place, slots.pointers.begin, block);
    walk.heap().explain(slots.pointers.begin, slots.pointers.size());
  }
  if (!value_in_node_ && !walk.types().shape(element(walk))) return;

  const std::vector<bool> is_full = full_slots(walk, place.address, slots);
  uint64_t index = 0;
  for (uint64_t begin = 0, end = 0; begin < is_full.size(); begin = end) {
    while (end < is_full.size() && is_full[end] == is_full[begin]) ++end;
    const Range run = {slots.first + begin * size, slots.first + end * size};
    if (!is_full[begin]) {
      walk.mark_unused(place.trust, run);
    } else if (!is_inline && !value_in_node_) {
      read_run(walk, place, block, run.begin, end - begin, std::exchange(index, index + end - begin));
    } else {
      for (uint64_t slot = run.begin; slot < run.end; slot += size, ++index)
        value_in_node_ ? read_node(walk, place, slot, index) : read_inline(walk, place, slot, index);
    }
  }
}

}  // namespace heapscope::readers::native
