#include "objects/native/container_shape.h"

namespace heapscope::objects::native {

void ContainerShape::read_run(Walk& walk, const Place& place, NodeId buffer, uint64_t begin, uint64_t count,
                              uint64_t first) const {
  walk.read_elements_later({buffer, begin, 0, place.trust}, element(walk), count, first);
}

void ContainerShape::mark_spare(Walk& walk, const Place& place, Range range) const {
  if (walk.types().shape(element(walk))) walk.mark_unused(place.trust, range);
}

void ContainerShape::read_buffer(Walk& walk, const Place& place, uint64_t slot, uint64_t count,
                                 uint64_t capacity) const {
  uint64_t stride = element(walk).size;
  uint64_t begin = walk.word(slot);
  NodeId buffer = count <= capacity && capacity <= UINT64_MAX / (stride + 1)
                      ? walk.unclaimed_block(begin, capacity * stride)
                      : kNoNode;
  if (buffer == kNoNode) return walk.link_raw(inside(place, slot - place.address));
  own(walk, place, slot, buffer);
  read_run(walk, place, buffer, begin, count, 0);
  mark_spare(walk, place, {begin + count * stride, begin + capacity * stride});
}

NodeId ContainerShape::node_at(Walk& walk, uint64_t address, uint64_t value_offset) const {
  NodeId node = walk.block_starting_at(address);
  if (node == kNoNode || walk.heap().is_claimed(node)) return kNoNode;
  // libc++ may put a small value into the padding of the links; a hash may follow the value.
  uint64_t size = walk.block(node).size;
  uint64_t expected = value_offset + element(walk).size;
  return size + kWordSize >= expected && size <= expected + 2 * kWordSize + walk.types().alignment(element(walk))
             ? node
             : kNoNode;
}

void ContainerShape::read_nodes(Walk& walk, const Place& place, std::span<const NodeId> nodes, Range links,
                                uint64_t value_offset) const {
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (walk.heap().is_claimed(nodes[index])) continue;
    uint64_t address = walk.block(nodes[index]).address;
    own(walk, place, 0, nodes[index]);
    walk.heap().explain(address + links.begin, links.size());
    read_run(walk, place, nodes[index], address + value_offset, 1, index);
  }
}

std::optional<std::vector<NodeId>> ContainerShape::follow_chain(Walk& walk, uint64_t first, uint64_t end,
                                                                uint64_t next_offset, uint64_t value_offset,
                                                                uint64_t limit) const {
  std::vector<NodeId> nodes;
  limit = std::min<uint64_t>(limit, walk.heap().blocks().size());
  for (uint64_t address = first; address != 0 && address != end; address = walk.word(address + next_offset)) {
    NodeId node = node_at(walk, address, value_offset);
    if (node == kNoNode || nodes.size() == limit) return std::nullopt;
    nodes.push_back(node);
  }
  return nodes;
}

}  // namespace heapscope::objects::native
