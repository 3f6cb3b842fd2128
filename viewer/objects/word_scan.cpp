#include "objects/word_scan.h"

#include <algorithm>
#include <array>
#include <memory>

namespace heapscope::objects {
namespace {

using Extent = BlockIndex::Extent;
using trace::kNoNode;
using trace::Strength;

// From this size on, asking the kernel which pages were written is cheaper than reading them.
constexpr uint64_t kSparseSize = 32768;

// Reads memory through a window that fits the processor's cache, and finds the pointers in it.
class WordScanner {
 public:
  explicit WordScanner(Heap& heap) : heap_(heap), words_(std::make_unique_for_overwrite<uint64_t[]>(kWindowWords)) {
    recent_edges_.fill({kNoNode, kNoNode});
  }

  // Calls `found(slot, block)`. The memory from the range up to `read_limit` is wanted next.
  template <typename Found>
  void scan(Range range, uint64_t read_limit, const Found& found) {
    const BlockIndex& index = heap_.index();
    const uint64_t end = round_down(range.end, kWordSize);
    for (uint64_t slot = round_up(range.begin, kWordSize); slot < end;) {
      if (!window_.contains(slot) && !load(slot, read_limit)) {
        slot = round_down(slot, kPageSize) + kPageSize;
        continue;
      }
      const uint64_t* word = &words_[(slot - window_.begin) / kWordSize];
      for (const uint64_t stop = std::min(end, window_.end); slot < stop; slot += kWordSize, word++) {
        const uint64_t address = *word & BlockIndex::kAddressMask;
        if (!index.may_hold(address)) continue;
        const NodeId block = index.find(address);
        if (block != kNoNode && !heap_.is_explained(slot)) found(slot, block);
      }
    }
  }

  // Blocks of an arena point into the same few slabs over and over, and only a count needs every edge.
  bool is_repeat(NodeId from, NodeId to) {
    std::pair<NodeId, NodeId>& recent = recent_edges_[to % recent_edges_.size()];
    const bool is_same = recent == std::pair(from, to);
    recent = {from, to};
    return is_same && !heap_.is_claimed(to) && heap_.counts(to) == nullptr;
  }

 private:
  static constexpr size_t kWindowWords = 32768;

  bool load(uint64_t begin, uint64_t limit) {
    const std::span into(words_.get(), std::min(kWindowWords, (limit - begin) / kWordSize));
    window_ = {begin, begin + round_down(heap_.process().memory->read(begin, std::as_writable_bytes(into)), kWordSize)};
    return window_.size() > 0;
  }

  Heap& heap_;
  std::unique_ptr<uint64_t[]> words_;
  Range window_;
  std::array<std::pair<NodeId, NodeId>, 2048> recent_edges_;
};

void scan_root(Heap& heap, WordScanner& scanner, const RootRange& root) {
  NodeId node = kNoNode;
  const auto found = [&](uint64_t slot, NodeId block) {
    if (root.only_of != 0 && allocating_module(heap.catalog(), heap.blocks()[block]) != root.only_of) return;
    if (root.name.empty()) {
      node = heap.global_at(slot);
    } else if (node == kNoNode) {
      node = heap.add_root(root.kind, root.name);
    }
    if (!scanner.is_repeat(node, block)) heap.add_edge(node, slot, block, 0, Strength::kUnknown);
  };
  for (const Range part : heap.address_space().written_parts(root.range)) {
    uint64_t begin = part.begin;
    for (const Extent& extent : heap.index().extents_from(part.begin)) {
      if (extent.begin >= part.end) break;
      scanner.scan({begin, extent.begin}, extent.size < kSparseSize ? part.end : extent.begin, found);
      begin = extent.end();
    }
    scanner.scan({begin, part.end}, part.end, found);
  }
}

// Where the run of small extents ends that is read in one piece with the first. No gap in it can hold a whole page,
// which might be another mapping's.
uint64_t end_of_run(std::span<const Extent> extents) {
  constexpr uint64_t kLongestRun = 1 << 20;
  uint64_t end = extents.front().end();
  for (const Extent& next : extents.subspan(1)) {
    if (next.size >= kSparseSize || round_up(end, kPageSize) + kPageSize <= next.begin) break;
    if (end - extents.front().begin > kLongestRun) break;
    end = next.end();
  }
  return end;
}

ScannedEdges scan_blocks(Heap& heap, WordScanner& scanner) {
  constexpr size_t kRoomForRoots = 65536;
  const std::span<const trace::Block> blocks = heap.blocks();
  ScannedEdges scanned;
  scanned.count.reserve(blocks.size() + kRoomForRoots);
  scanned.count.resize(blocks.size());
  scanned.edges.reserve(blocks.size() * 4);

  const std::span<const Extent> extents = heap.index().extents();
  uint64_t read_limit = 0;
  NodeId newest = 0;
  for (size_t i = 0; i < extents.size(); i++) {
    const Extent& extent = extents[i];
    const NodeId from = extent.node;
    newest = std::max(newest, from);
    const auto found = [&](uint64_t slot, NodeId to) {
      // Only an object that has a count can hold itself.
      if ((to == from && heap.counts(from) == nullptr) || scanner.is_repeat(from, to)) return;
      // The rest of a block around a pool's blocks comes too late for the order of `scanned`.
      if (from < newest) return heap.add_edge(from, slot, to, 0, Strength::kUnknown);
      scanned.edges.push_back({to, 0, static_cast<uint32_t>(slot - blocks[from].address), Strength::kUnknown});
      scanned.count[from]++;
    };
    if (extent.size >= kSparseSize) {
      for (const Range part : heap.address_space().written_parts({extent.begin, extent.end()})) {
        scanner.scan(part, part.end, found);
      }
      continue;
    }
    if (extent.end() > read_limit) read_limit = end_of_run(extents.subspan(i));
    scanner.scan({extent.begin, extent.end()}, read_limit, found);
  }
  return scanned;
}

}  // namespace

ScannedEdges scan_words(Heap& heap, std::span<const RootRange> roots) {
  WordScanner scanner(heap);
  for (const RootRange& root : roots) scan_root(heap, scanner, root);
  // Whoever points at a pool's block points into the memory that the pool took it from.
  for (const auto [inner, outer] : heap.index().nestings()) heap.add_edge(inner, 0, outer, 0, Strength::kUnknown);
  return scan_blocks(heap, scanner);
}

}  // namespace heapscope::objects
