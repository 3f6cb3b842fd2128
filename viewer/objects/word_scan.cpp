#include "objects/word_scan.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

namespace heapscope::objects {
namespace {

using Extent = BlockIndex::Extent;
using trace::kNoNode;
using trace::Strength;

// From this size on, asking the kernel which pages were written is cheaper than reading them.
constexpr uint64_t kSparseSize = 32768;

// Reads memory through a window that fits the processor's cache, finds the pointers in it, and calls
// `found(from, slot, to)` for each in order, at the latest in `flush`.
template <typename Found>
class WordScanner {
 public:
  WordScanner(Heap& heap, Found found)
      : heap_(heap), found_(found), words_(std::make_unique_for_overwrite<uint64_t[]>(kWindowWords)) {}

  // The memory from the range up to `read_limit` is wanted next.
  void scan(uint32_t from, Range range, uint64_t read_limit) {
    const BlockIndex& index = heap_.index();
    const uint64_t end = round_down(range.end, kWordSize);
    for (uint64_t slot = round_up(range.begin, kWordSize); slot < end;) {
      if (!window_.contains(slot) && !load(slot, read_limit)) {
        slot = round_down(slot, kPageSize) + kPageSize;
        continue;
      }
      size_t pending = pending_;
      const uint64_t* word = &words_[(slot - window_.begin) / kWordSize];
      for (const uint64_t stop = std::min(end, window_.end); slot < stop; slot += kWordSize, word++) {
        const uint64_t address = *word & BlockIndex::kAddressMask;
        // Pointers and numbers alternate too irregularly for a branch.
        candidates_[pending] = {slot, address, from};
        pending += index.may_hold(address);
        if (pending == candidates_.size()) {
          pending_ = std::exchange(pending, 0);
          flush();
        }
      }
      pending_ = pending;
    }
  }

  // Looking up many words together lets their cache misses overlap.
  void flush() {
    const std::span candidates(candidates_.data(), std::exchange(pending_, 0));
    for (const Candidate& candidate : candidates) heap_.index().prefetch_bucket(candidate.address);
    for (const Candidate& candidate : candidates) heap_.index().prefetch_extent(candidate.address);
    for (const Candidate& candidate : candidates) {
      const NodeId to = heap_.index().find(candidate.address);
      if (to != kNoNode && !heap_.is_explained(candidate.slot)) found_(candidate.from, candidate.slot, to);
    }
  }

 private:
  static constexpr size_t kWindowWords = 32768;

  struct Candidate {
    uint64_t slot;
    uint64_t address;
    uint32_t from;
  };

  bool load(uint64_t begin, uint64_t limit) {
    const std::span into(words_.get(), std::min(kWindowWords, (limit - begin) / kWordSize));
    window_ = {begin, begin + round_down(heap_.process().memory->read(begin, std::as_writable_bytes(into)), kWordSize)};
    return window_.size() > 0;
  }

  Heap& heap_;
  Found found_;
  std::unique_ptr<uint64_t[]> words_;
  Range window_;
  std::array<Candidate, 128> candidates_;
  size_t pending_ = 0;
};

// Blocks of an arena point into the same few slabs over and over, and only a count needs every edge.
class RepeatFilter {
 public:
  explicit RepeatFilter(const Heap& heap) : heap_(heap) { recent_.fill({kNoNode, kNoNode}); }

  bool is_repeat(NodeId from, NodeId to) {
    std::pair<NodeId, NodeId>& recent = recent_[to % recent_.size()];
    const bool is_same = recent == std::pair(from, to);
    recent = {from, to};
    return is_same && !heap_.is_claimed(to) && heap_.counts(to) == nullptr;
  }

 private:
  const Heap& heap_;
  std::array<std::pair<NodeId, NodeId>, 2048> recent_;
};

void scan_roots(Heap& heap, std::span<const RootRange> roots) {
  std::vector<NodeId> nodes(roots.size(), kNoNode);  // made only for a root that holds something
  RepeatFilter filter(heap);
  WordScanner scanner(heap, [&](uint32_t index, uint64_t slot, NodeId to) {
    const RootRange& root = roots[index];
    if (root.only_of != 0 && allocating_module(heap.catalog(), heap.blocks()[to]) != root.only_of) return;
    if (root.name.empty()) {
      nodes[index] = heap.global_at(slot);
    } else if (nodes[index] == kNoNode) {
      nodes[index] = heap.add_root(root.kind, root.name);
    }
    if (!filter.is_repeat(nodes[index], to)) heap.add_edge(nodes[index], slot, to, 0, Strength::kUnknown);
  });
  for (uint32_t index = 0; index < roots.size(); index++) {
    for (const Range part : heap.address_space().written_parts(roots[index].range)) {
      uint64_t begin = part.begin;
      for (const Extent& extent : heap.index().extents_from(part.begin)) {
        if (extent.begin >= part.end) break;
        scanner.scan(index, {begin, extent.begin}, extent.size < kSparseSize ? part.end : extent.begin);
        begin = extent.end();
      }
      scanner.scan(index, {begin, part.end}, part.end);
    }
  }
  scanner.flush();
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

ScannedEdges scan_blocks(Heap& heap) {
  constexpr size_t kRoomForRoots = 65536;
  const std::span<const trace::Block> blocks = heap.blocks();
  ScannedEdges scanned;
  scanned.count.reserve(blocks.size() + kRoomForRoots);
  scanned.count.resize(blocks.size());
  scanned.edges.reserve(blocks.size() * 4);

  RepeatFilter filter(heap);
  NodeId newest = 0;
  WordScanner scanner(heap, [&](NodeId from, uint64_t slot, NodeId to) {
    // Only an object that has a count can hold itself.
    if ((to == from && heap.counts(from) == nullptr) || filter.is_repeat(from, to)) return;
    // The rest of a block around a pool's blocks comes too late for the order of `scanned`.
    if (from < newest) return heap.add_edge(from, slot, to, 0, Strength::kUnknown);
    newest = from;
    scanned.edges.push_back({to, 0, static_cast<uint32_t>(slot - blocks[from].address), Strength::kUnknown});
    scanned.count[from]++;
  });

  const std::span<const Extent> extents = heap.index().extents();
  uint64_t read_limit = 0;
  for (size_t i = 0; i < extents.size(); i++) {
    const Extent& extent = extents[i];
    if (extent.size >= kSparseSize) {
      for (const Range part : heap.address_space().written_parts({extent.begin, extent.end()})) {
        scanner.scan(extent.node, part, part.end);
      }
      continue;
    }
    if (extent.end() > read_limit) read_limit = end_of_run(extents.subspan(i));
    scanner.scan(extent.node, {extent.begin, extent.end()}, read_limit);
  }
  scanner.flush();
  return scanned;
}

}  // namespace

ScannedEdges scan_words(Heap& heap, std::span<const RootRange> roots) {
  scan_roots(heap, roots);
  // Whoever points at a pool's block points into the memory that the pool took it from.
  for (const auto [inner, outer] : heap.index().nestings()) heap.add_edge(inner, 0, outer, 0, Strength::kUnknown);
  return scan_blocks(heap);
}

}  // namespace heapscope::objects
