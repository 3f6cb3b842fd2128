#include "allocators/glibc/remains.h"

#include "allocators/glibc/chunks.h"
#include "allocators/glibc/free_lists.h"

namespace heapscope::allocators::glibc {
namespace {

// The last chunk that sizes lead to: the top one, or the one that the cut goes through.
uint64_t last_chunk_from(WalkedProcess& process, uint64_t chunk) {
  const auto is_sound = [&](uint64_t address) {
    const auto header = process.at<ChunkHeader>(address);
    return header.size() >= kSmallestChunk && header.size() % kAlignment == 0 && address + header.size() > address &&
           (header.size_and_flags & kFlags & ~kPreviousInUse) == 0;
  };
  while (is_sound(chunk) && is_sound(chunk + process.at<ChunkHeader>(chunk).size())) {
    chunk += process.at<ChunkHeader>(chunk).size();
  }
  return chunk;
}

}  // namespace

std::optional<FoundHeap> walk_remains(WalkedProcess& process) {
  for (const process::Mapping& mapping : process.memory().mappings()) {
    const uint64_t first = mapping.range.begin;
    const auto header = process.at<ChunkHeader>(first);
    if (!mapping.anonymous || !mapping.writable || header.previous_size != 0 || !header.is_previous_in_use()) continue;
    const uint64_t last = last_chunk_from(process, first);
    if (last == first) continue;

    FoundHeap heap;
    heap.own_memory = {{first, last + kSmallestChunk}};
    walk_chunks(process, heap.own_memory.front(), last, heap);
    FreeLists(process, heap).remove_thread_caches();
    heap.notes.emplace_back(
        "the arenas are missing, so only the main heap was read, and some of its blocks may be free");
    return heap;
  }
  return std::nullopt;
}

}  // namespace heapscope::allocators::glibc
