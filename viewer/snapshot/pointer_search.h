#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include "snapshot/heap.h"

namespace heapscope::snapshot {

struct FoundPointer {
  uint64_t slot;
  uint32_t from;  // the `node` of the source that holds the slot
  NodeId to;
};

// Blocks of an arena point into the same few slabs over and over, and only a count or a type needs every edge.
class RepeatFilter {
 public:
  explicit RepeatFilter(const Heap& heap) : heap_(heap) { recent_.fill({0, trace::kNoNode}); }

  bool needs_every_edge(NodeId to) const { return heap_.is_claimed(to) || heap_.counts(to) != nullptr; }

  // It may miss a repeat.
  bool is_repeat(uint32_t from, NodeId to) {
    return std::exchange(recent_[to % recent_.size()], {from, to}) == std::pair(from, to) && !needs_every_edge(to);
  }

 private:
  const Heap& heap_;
  std::array<std::pair<uint32_t, NodeId>, 4096> recent_;
};

enum class Repeats : bool { kKeep, kFilter };

// Finds, on several threads, the aligned words of the sources that point into a block or at its end, whatever their
// bits above an address are, and that no reader has explained. `found` gets them in the order of the sources, and must
// not change the heap.
void search_for_pointers(const Heap& heap, std::span<const BlockIndex::Extent> sources, Repeats repeats,
                         const std::function<void(std::span<const FoundPointer>)>& found);

}  // namespace heapscope::snapshot
