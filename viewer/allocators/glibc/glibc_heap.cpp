#include "allocators/glibc/glibc_heap.h"

#include <algorithm>

#include "allocators/glibc/chunks.h"
#include "allocators/glibc/free_lists.h"
#include "platform/glibc/arenas.h"
#include "support/error.h"
#include "support/units.h"

namespace heapscope::allocators::glibc {
namespace {

using platform::glibc::Arenas;
using platform::glibc::Run;

class HeapWalk {
 public:
  HeapWalk(WalkedProcess& process, const process::LoadedModule& module, Arenas arenas)
      : process_(process), module_(module), arenas_(std::move(arenas)) {}

  FoundHeap walk() && {
    walk_arenas();
    FreeLists lists(process_, heap_);
    RangeSet locks;
    for (const platform::glibc::Arena& arena : arenas_.all) {
      lists.remove_fast_bins(arena.fast_bins);
      locks.add({arena.address, arena.address + 1});
    }
    lists.remove_thread_caches();
    lists.doubt_rest_of_broken_lists();
    add_mapped_chunks();
    for (const process::StoppedThread& thread : process_.image().threads) {
      if (process_.may_be_allocating(thread, module_, locks)) lists.doubt_chunks_held_by(thread);
    }
    return std::move(heap_);
  }

 private:
  // Until brk fails, the main arena is one run that ends with its top chunk. Later pieces lie in mappings.
  std::vector<Run> runs_of_main_arena(RangeSet allocators_memory) {
    const platform::glibc::Arena& main = arenas_.all.front();
    if (arenas_.main_bytes == 0) return {};
    if (main.is_contiguous) {
      const uint64_t end = arenas_.main_top + process_.at<ChunkHeader>(arenas_.main_top).size();
      const Range run = {round_up(end - arenas_.main_bytes, kAlignment), end};
      if (end % kPageSize == 0 && run.contains(arenas_.main_top) && process_.is_mapped(run)) {
        return {{run, arenas_.main_top}};
      }
    }
    std::vector<Run> runs;
    for (const Range piece : allocators_memory.take({0, UINT64_MAX})) {
      runs.push_back({{round_up(piece.begin, kAlignment), piece.end}, arenas_.main_top});
    }
    return runs;
  }

  void walk_arenas() {
    RangeSet rest;
    for (const Range range : process_.memory_of(snapshot::Owner::kAllocator)) rest.add(range);
    for (const snapshot::Region& region : process_.image().regions) rest.take({region.begin, region.end});
    for (const Range heap : arenas_.heaps) rest.take(heap);
    heap_.own_memory = arenas_.heaps;

    std::vector<Run> runs = runs_of_main_arena(rest);
    if (!runs.empty()) first_main_chunk_ = runs.front().chunks.begin;
    runs.insert(runs.end(), arenas_.runs.begin(), arenas_.runs.end());
    std::ranges::sort(runs, {}, [](const Run& run) { return run.chunks.begin; });
    uint64_t walked_to = 0;
    for (const Run& run : runs) {
      heap_.own_memory.push_back(run.chunks);
      if (run.chunks.begin < walked_to || !process_.is_mapped(run.chunks)) {
        heap_.note_damage("the heap", run.chunks.begin);
        heap_.unread.push_back(run.chunks);
        continue;
      }
      walk_chunks(process_, run.chunks, run.top, heap_);
      walked_to = run.chunks.end;
    }
  }

  // malloc's parameters have the size of all mapped chunks, then its maximum, then the start of the main arena, and
  // then the number of bins in a thread's cache.
  std::optional<uint64_t> mapped_bytes_by_own_count() {
    struct Parameters {
      uint64_t mapped, most_mapped, arena_start, cache_bins;
    };
    std::optional<uint64_t> bytes;
    for (const Range data : writable_data_of(module_)) {
      process_.for_each_word(data, [&](uint64_t address, uint64_t word) {
        if (round_up(word, kAlignment) != first_main_chunk_ || arenas_.main_arena.contains(address)) return;
        const auto found = process_.at<Parameters>(address - offsetof(Parameters, arena_start));
        constexpr uint64_t kMostBins = 76;
        if (found.mapped <= found.most_mapped && found.cache_bins - 1 < kMostBins) bytes = found.mapped;
      });
    }
    return bytes;
  }

  // Mapped chunks are on no list, so their sum is the only check.
  void add_mapped_chunks() {
    RangeSet unknown;
    for (const Range range : process_.memory_of(snapshot::Owner::kUnknown)) unknown.add(range);
    for (const process::Mapping& mapping : process_.memory().mappings()) {
      if (mapping.name.starts_with("/anon_hugepage")) unknown.add(mapping.range);
      if (!mapping.writable) unknown.take(mapping.range);
    }
    for (const Range range : heap_.own_memory) unknown.take(range);

    const std::optional<uint64_t> counted = mapped_bytes_by_own_count();
    if (counted == 0) return;
    const auto in_arenas = static_cast<ptrdiff_t>(heap_.blocks.size());
    const uint64_t found = find_mapped_chunks(process_, unknown.take({0, UINT64_MAX}), heap_);
    // 2.43 miscounts by a header at each resize.
    if (counted && found != *counted && (found > *counted || *counted % kPageSize == 0)) {
      heap_.notes.push_back(fmt::format("malloc counts {} in mapped chunks, but {} were found; those are not judged",
                                        format_size(*counted), format_size(found)));
      std::for_each(heap_.blocks.begin() + in_arenas, heap_.blocks.end(), [](FoundBlock& block) { block.doubt(); });
    }
    std::ranges::inplace_merge(heap_.blocks, heap_.blocks.begin() + in_arenas, {}, &FoundBlock::address);
  }

  WalkedProcess& process_;
  const process::LoadedModule& module_;
  const Arenas arenas_;
  uint64_t first_main_chunk_ = 0;
  FoundHeap heap_;
};

}  // namespace

std::optional<FoundHeap> walk(WalkedProcess& process, const process::LoadedModule& module) {
  for (const Range data : writable_data_of(module)) {
    if (auto arenas = platform::glibc::read_arenas(snapshot::glibc_view_of(process.memory()), data)) {
      return HeapWalk(process, module, std::move(*arenas)).walk();
    }
  }
  return std::nullopt;
}

}  // namespace heapscope::allocators::glibc
