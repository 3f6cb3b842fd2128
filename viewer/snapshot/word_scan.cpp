#include "snapshot/word_scan.h"

#include <vector>

#include "snapshot/pointer_search.h"
#include "snapshot/reading.h"
#include "support/parallel.h"

namespace heapscope::snapshot {
namespace {

using Extent = BlockIndex::Extent;
using trace::kNoNode;
using trace::Strength;

// A root's memory without the blocks inside it. The extents' `node` is the root's index.
void append_root(std::vector<Extent>& extents, const Heap& heap, Range range, uint32_t index) {
  for (const Range part : heap.memory().written_parts(range)) {
    uint64_t begin = part.begin;
    for (const Extent& block : heap.index().extents_from(part.begin)) {
      if (block.begin >= part.end) break;
      BlockIndex::append_extents(extents, {begin, block.begin}, index);
      begin = block.end();
    }
    BlockIndex::append_extents(extents, {begin, part.end}, index);
  }
}

void scan_roots(Heap& heap, std::span<const RootRange> roots) {
  // It is not known yet which variable or frame a word belongs to, so repeated pointers cannot be dropped here.
  std::vector<Extent> variables, others;
  for (uint32_t index = 0; index < roots.size(); index++) {
    append_root(roots[index].name.empty() ? variables : others, heap, roots[index].range, index);
  }
  std::vector<FoundPointer> pointers;
  const auto keep = [&](std::span<const FoundPointer> found) {
    make_room(pointers, found.size());
    pointers.insert(pointers.end(), found.begin(), found.end());
  };
  search_for_pointers(heap, variables, Repeats::kKeep, keep);
  search_for_pointers(heap, others, Repeats::kFilter, keep);

  std::vector<NodeId> nodes(roots.size(), kNoNode);  // made only for a root that holds something
  RepeatFilter filter(heap);
  std::reverse(pointers.begin(), pointers.end());  // so that the edges can take their memory
  while (!pointers.empty()) {
    const auto [slot, index, to] = take_last(pointers);
    const RootRange& root = roots[index];
    if (root.only_of != 0 && (heap.blocks()[to].flags & trace::kWalked) == 0 &&
        allocating_module(heap.catalog(), heap.blocks()[to]) != root.only_of)
      continue;
    if (root.thread != nullptr) {
      nodes[index] = root.thread->root_of_word(slot, to);
    } else if (root.name.empty()) {
      nodes[index] = heap.global_at(slot);
    } else if (nodes[index] == kNoNode) {
      nodes[index] = heap.add_root(root.kind, root.name);
    }
    if (!filter.is_repeat(nodes[index], to)) heap.add_edge(nodes[index], slot, to, 0, Strength::kUnknown);
  }
}

ScannedEdges scan_blocks(Heap& heap) {
  const std::span<const trace::Block> blocks = heap.blocks();
  ScannedEdges scanned;
  reserve_in_parallel(scanned.count, blocks.size());
  scanned.count.resize(blocks.size());
  scanned.edges.reserve(4 * blocks.size());  // room costs nothing until it is used

  NodeId newest = 0;
  std::vector<FoundPointer> late;
  search_for_pointers(heap, heap.index().extents(), Repeats::kFilter, [&](std::span<const FoundPointer> found) {
    make_room(scanned.edges, found.size());
    for (const auto& [slot, from, to] : found) {
      // Only an object that has a count can hold itself.
      if (to == from && heap.counts(from) == nullptr) continue;
      // The rest of a block around a pool's blocks comes too late for the order of `scanned`.
      if (from < newest) {
        late.push_back({slot, from, to});
        continue;
      }
      newest = from;
      scanned.count[from]++;
      scanned.edges.push_back({to, 0, static_cast<uint32_t>(slot - blocks[from].address), Strength::kUnknown});
    }
  });
  for (const auto& [slot, from, to] : late) heap.add_edge(from, slot, to, 0, Strength::kUnknown);
  return scanned;
}

// `new T[0]` of a class with a destructor allocates only the element count, and returns the end of that block. Where
// blocks have no headers, the next block starts at that address. The next block needs one pointer of its own, so any
// further pointer to the address may be the array's.
void hold_empty_arrays(Heap& heap, const ScannedEdges& scanned) {
  const std::span<const trace::Block> blocks = heap.blocks();
  absl::flat_hash_map<NodeId, std::vector<NodeId>> holders;  // of each block that follows such an array
  for (NodeId next = 1; next < blocks.size(); ++next) {
    const trace::Block& array = blocks[next - 1];
    if (array.size == kWordSize && array.address + kWordSize == blocks[next].address &&
        block_ending_at(heap, blocks[next].address) == next - 1 && word_at(heap, array.address) == 0) {
      holders[next];
    }
  }
  if (holders.empty()) return;
  const auto count = [&](NodeId from, NodeId to) {
    if (const auto found = holders.find(to); found != holders.end()) found->second.push_back(from);
  };
  auto edge = scanned.edges.begin();
  for (NodeId from = 0; from < blocks.size(); ++from) {
    for (const auto end = edge + scanned.count[from]; edge != end; ++edge) count(from, edge->to);
  }
  for (const AddedEdge added : heap.added_edges()) count(added.from, added.edge.to);
  for (const auto& [next, from] : holders) {
    if (from.size() < 2) continue;
    for (const NodeId holder : from) heap.add_edge(holder, 0, next - 1, 0, Strength::kUnknown);
  }
}

// Whether a root or an inherited block is sure to keep each of the process's own blocks, whatever else points at them.
bool are_own_blocks_held(const Heap& heap, const ScannedEdges& scanned) {
  constexpr int kMostPasses = 8;
  const std::span<const trace::Block> blocks = heap.blocks();
  std::vector<bool> is_held(blocks.size());
  size_t unheld = 0;
  for (NodeId node = 0; node < blocks.size(); ++node) {
    is_held[node] = (blocks[node].flags & trace::kInherited) != 0;
    if (!is_held[node] && heap.counts(node) != nullptr) return false;  // its verdict depends on all that points at it
    unheld += !is_held[node];
  }
  const auto follow = [&](NodeId from, const trace::Edge& edge) {
    if (is_held[edge.to] || edge.strength == Strength::kWeak || edge.strength == Strength::kUnowned) return;
    if (from < blocks.size() && (!is_held[from] || heap.counts(from) != nullptr)) return;
    is_held[edge.to] = true;
    --unheld;
  };
  for (int pass = 0; pass < kMostPasses && unheld != 0; ++pass) {
    for (const AddedEdge added : heap.added_edges()) follow(added.from, added.edge);
    auto edge = scanned.edges.begin();
    for (NodeId from = 0; from < blocks.size(); ++from) {
      for (const auto end = edge + scanned.count[from]; edge != end; ++edge) follow(from, *edge);
    }
  }
  return unheld == 0;
}

}  // namespace

ScannedEdges scan_words(Heap& heap, std::span<const RootRange> roots) {
  // The kernel does not tell which shared pages a server's child wrote and which it only read, and they are most of
  // what it has. So they are searched only if the verdict may depend on them.
  std::vector<RootRange> first, last;
  for (const RootRange& root : roots) {
    const Mapping* mapping = heap.process().is_exiting_fork ? heap.memory().mapping_at(root.range.begin) : nullptr;
    (mapping != nullptr && mapping->shared ? last : first).push_back(root);
  }
  scan_roots(heap, first);
  // A pointer to a pool's block also points into the block from which the pool took its memory.
  for (const auto [inner, outer] : heap.index().nestings()) heap.add_edge(inner, 0, outer, 0, Strength::kUnknown);
  ScannedEdges scanned = scan_blocks(heap);
  if (!last.empty() && !are_own_blocks_held(heap, scanned)) scan_roots(heap, last);
  hold_empty_arrays(heap, scanned);
  return scanned;
}

}  // namespace heapscope::snapshot
