#include "readers/fontconfig/fontconfig_reader.h"

#include "snapshot/roots.h"

namespace heapscope::readers {
namespace fontconfig {
namespace {

using trace::kNoNode;

// A pattern is {32-bit count, 32-bit capacity, distance to the elements, references}. A character set is
// {references, 32-bit count, distance to the leaves, distance to their numbers}. The leaves are an array of further
// distances, which start from that array.
constexpr uint64_t kRecordSize = 24, kElementSize = 16, kLeafSize = 32;

class DistanceScan {
 public:
  DistanceScan(Heap& heap, trace::ModuleId library) : heap_(heap), library_(library) {}

  void read(NodeId node) {
    const trace::Block& block = heap_.blocks()[node];
    if (!block_fits(block, kRecordSize) || !may_be_librarys(block)) return;
    const uint64_t length = half_word_at(heap_, block.address + 4);
    if (length == 0) return;
    const NodeId numbers = target_of(node, 2, length * sizeof(uint16_t));
    const NodeId array = target_of(node, 1, length * (numbers != kNoNode ? kWordSize : kElementSize));
    if (array == kNoNode) return;
    link(node, 1, array);
    if (numbers == kNoNode) return;
    link(node, 2, numbers);
    for (uint64_t index = 0; index < length; index++) link(array, index, target_of(array, index, kLeafSize));
  }

 private:
  // A mistake only keeps a block alive.
  bool may_be_librarys(const trace::Block& block) const {
    return is_walked(block) || allocating_module(heap_.catalog(), block) == library_;
  }

  // The library's block, of at least this size, at the distance that a word of `from` has.
  NodeId target_of(NodeId from, uint64_t index, uint64_t size) {
    const uint64_t base = heap_.blocks()[from].address;
    const NodeId node = block_starting_at(heap_, base + word_at(heap_, base + index * kWordSize), size);
    return node != kNoNode && node != from && may_be_librarys(heap_.blocks()[node]) ? node : kNoNode;
  }

  void link(NodeId from, uint64_t index, NodeId to) {
    if (to == kNoNode) return;
    heap_.add_edge(from, heap_.blocks()[from].address + index * kWordSize, to, 0, trace::Strength::kRaw);
  }

  Heap& heap_;
  trace::ModuleId library_;
};

}  // namespace
}  // namespace fontconfig

void FontconfigReader::read(Heap& heap) {
  const LoadedModule* library = module_named(heap, "libfontconfig.");
  if (library == nullptr) return;
  fontconfig::DistanceScan scan(heap, library->id);
  for (NodeId node = 0; node < heap.blocks().size(); node++) scan.read(node);
}

}  // namespace heapscope::readers
