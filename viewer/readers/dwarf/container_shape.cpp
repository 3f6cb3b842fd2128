#include "readers/dwarf/container_shape.h"

#include <algorithm>

namespace heapscope::readers::native {
namespace {

// Up to this many, nodes are checked as they are found, which soon ends a walk through what is no container. Further
// ones are checked and read by address: in the container's order, each step would miss the processor's cache.
constexpr size_t kFewNodes = 4096;

}  // namespace

void ContainerShape::read_run(Walk& walk, const Place& place, NodeId buffer, uint64_t begin, uint64_t count,
                              uint64_t first) const {
  walk.read_elements_later({buffer, begin, 0, place.trust, place.may_own}, element(walk), count, first);
}

void ContainerShape::read_inline(Walk& walk, const Place& place, uint64_t address, uint64_t index) const {
  if (const Shape* shape = walk.types().shape(element(walk)))
    walk.read_element(inside(place, address - place.address), *shape, index);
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

NodeId ContainerShape::Nodes::block_of(uint64_t address) const {
  NodeId node = walk_.block_starting_at(address);
  if (node == kNoNode || walk_.heap().is_claimed(node)) return kNoNode;
  // libc++ may put a small value into the padding of the links; a hash may follow the value.
  NativeType& element = shape_.element(walk_);
  const trace::Block& block = walk_.block(node);
  uint64_t expected = value_offset_ + element.size;
  const uint64_t largest = expected + 2 * kWordSize + walk_.types().alignment(element);
  return block.size + kWordSize >= expected && least_size(block) <= largest ? node : kNoNode;
}

bool ContainerShape::Nodes::add(uint64_t address) {
  append(nodes_, {address, static_cast<uint32_t>(nodes_.size())});
  return nodes_.size() > kFewNodes || (nodes_.back().block = block_of(address)) != kNoNode;
}

uint64_t ContainerShape::Nodes::link_of(uint64_t address, uint64_t offset) {
  // A pass over the whole heap pays only for a container that is a large part of the heap.
  constexpr size_t kPartOfHeap = 64;
  if (nodes_.size() <= std::max(kFewNodes, walk_.heap().blocks().size() / kPartOfHeap))
    return walk_.word(address + offset);
  return links_.try_emplace(offset, walk_.heap(), walk_.block(nodes_.front().block).size, offset)
      .first->second.link_of(address);
}

bool ContainerShape::Nodes::follow_chain(uint64_t first, uint64_t end, uint64_t next_offset, uint64_t limit) {
  limit = std::min<uint64_t>(limit, walk_.heap().blocks().size());
  for (uint64_t address = first; address != 0 && address != end; address = link_of(address, next_offset)) {
    if (nodes_.size() == limit || !add(address)) return false;
  }
  return true;
}

bool ContainerShape::Nodes::follow_tree(uint64_t root, uint64_t left_offset, uint64_t limit) {
  constexpr size_t kDeepest = 64;  // of a balanced tree with as many nodes as a heap can have
  limit = std::min<uint64_t>(limit, walk_.heap().blocks().size());
  std::vector<uint64_t> above;
  for (uint64_t address = root; address != 0 || !above.empty();) {
    if (address != 0) {
      if (above.size() == kDeepest) return false;
      above.push_back(address);
      address = link_of(address, left_offset);
    } else {
      if (nodes_.size() == limit || !add(above.back())) return false;
      address = link_of(above.back(), left_offset + kWordSize);
      above.pop_back();
    }
  }
  return true;
}

bool ContainerShape::Nodes::read(const Place& place, Range links) {
  links_.clear();
  if (nodes_.size() > kFewNodes) {
    // The nodes are sorted by descending address, since the walk reads last what it is given first.
    std::sort(nodes_.begin(), nodes_.end(), [](const Node& a, const Node& b) { return a.address > b.address; });
    for (Node& node : nodes_) {
      if ((node.block = block_of(node.address)) == kNoNode) return false;
    }
  }
  for (const auto [address, index, block] : nodes_) {
    if (walk_.heap().is_claimed(block)) continue;
    shape_.own(walk_, place, 0, block);
    walk_.heap().explain(address + links.begin, links.size());
    shape_.read_run(walk_, place, block, address + value_offset_, 1, index);
  }
  return true;
}

}  // namespace heapscope::readers::native
