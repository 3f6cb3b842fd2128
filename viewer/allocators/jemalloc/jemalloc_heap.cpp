#include "allocators/jemalloc/jemalloc_heap.h"

#include "allocators/jemalloc/extents.h"
#include "allocators/jemalloc/thread_caches.h"

namespace heapscope::allocators::jemalloc {
namespace {

constexpr uint64_t kExtentAddressOffset = 8;

// jemalloc takes its own tables from "base" mappings. Each starts with its size and a descriptor of its unused end.
std::vector<Range> find_bases(WalkedProcess& process) {
  struct Header {
    uint64_t size, next, bits, unused, unused_size;
  };
  constexpr uint64_t kBaseAlignment = 2 << 20;
  std::vector<Range> bases;
  for (const process::Mapping& mapping : process.memory().mappings()) {
    if (!mapping.anonymous || !mapping.writable || mapping.shared) continue;
    for (const Range part : process.memory().written_parts(mapping.range)) {
      for (uint64_t base = round_up(part.begin, kBaseAlignment); base < part.end; base += kBaseAlignment) {
        const auto header = process.at<Header>(base);
        if (header.size != 0 && header.size % kBaseAlignment == 0 && header.unused_size < header.size &&
            header.unused + header.unused_size == base + header.size && process.is_mapped({base, base + header.size}) &&
            (bases.empty() || bases.back().end <= base)) {
          bases.push_back({base, base + header.size});
        }
      }
    }
  }
  return bases;
}

// Some of its tables are ordinary blocks, such as explicit caches and profiles.
void doubt_own_blocks(WalkedProcess& process, const std::vector<Range>& bases, FoundHeap& heap) {
  for (const Range base : bases) {
    process.for_each_word(base, [&](uint64_t address, uint64_t word) {
      if (address % kDescriptorAlignment == kExtentAddressOffset) return;
      if (FoundBlock* block = heap.around(word)) block->doubt();
    });
  }
  // After a fork, no thread is left to point at the caches of the parent's other threads.
  constexpr uint64_t kStartOfCache = 0x7a7a7a7a7a7a7a7a;
  for (FoundBlock& block : heap.blocks) {
    if (block.size >= kPageSize && block.address % kPageSize == 0 && process.at(block.address) == kStartOfCache)
      block.doubt();
  }
}

// While jemalloc makes or frees a large block, it may hold only the descriptor of the block's extent.
void doubt_extents_held_by(WalkedProcess& process, const process::StoppedThread& thread, const RangeSet& bases,
                           FoundHeap& heap) {
  process.for_each_word_in_hand(thread, [&](uint64_t word) {
    if (word % kDescriptorAlignment != 0 || !bases.contains(word)) return;
    if (FoundBlock* block = heap.starting_at(process.at(word + kExtentAddressOffset))) block->doubt();
  });
}

}  // namespace

std::optional<FoundHeap> walk(WalkedProcess& process, const process::LoadedModule& module) {
  const std::optional<Tree> tree = find_tree(process, module);
  FoundHeap heap;
  if (!tree || !walk_extents(process, *tree, heap)) return std::nullopt;

  const std::vector<Range> bases = find_bases(process);
  RangeSet state;
  for (const Range base : bases) state.add(base);
  for (const process::StoppedThread& thread : process.image().threads) {
    const bool is_allocating = process.may_be_allocating(thread, module, state);
    remove_thread_cache(process, thread, is_allocating, heap);
    if (is_allocating) doubt_extents_held_by(process, thread, state, heap);
  }
  doubt_own_blocks(process, bases, heap);
  heap.own_memory.insert(heap.own_memory.end(), bases.begin(), bases.end());
  return heap;
}

}  // namespace heapscope::allocators::jemalloc
