#include "allocators/jemalloc/thread_caches.h"

#include <optional>

// A cache is an array of bins in the thread's local storage, one for each size. A bin is a stack of pointers that grows
// downwards. The stacks lie one after the other, in a block of jemalloc's own.
namespace heapscope::allocators::jemalloc {
namespace {

constexpr uint64_t kBinSize = 24, kLargestStack = 1 << 16;

// Each gives the stack's pointers that count, or nothing if the memory is no bin.
using BinReader = std::optional<Range> (*)(WalkedProcess& process, uint64_t address);

std::optional<Range> bin_since_5_3(WalkedProcess& process, uint64_t address) {
  struct Bin {
    uint64_t head, requests;
    uint16_t low_water, full, empty;  // the low bits of addresses
  };
  const auto bin = process.at<Bin>(address);
  const uint16_t capacity = bin.empty - bin.full, filled = bin.empty - bin.head;
  if (capacity == 0 || filled > capacity || (bin.head | bin.full | bin.empty) % kWordSize != 0) return std::nullopt;
  return Range{bin.head, bin.head + filled};
}

std::optional<Range> bin_before_5_3(WalkedProcess& process, uint64_t address) {
  struct Bin {
    int32_t low_water;
    uint32_t count;
    uint64_t requests, end;
  };
  const auto bin = process.at<Bin>(address);
  const bool is_bin = bin.end > kLargestStack && bin.end % kWordSize == 0 && bin.count < kLargestStack / kWordSize &&
                      bin.low_water >= -1 && bin.low_water < static_cast<int32_t>(kLargestStack);
  return is_bin ? std::optional(Range{bin.end - bin.count * kWordSize, bin.end}) : std::nullopt;
}

// Appends the bins that start at the address, for as long as each stack follows the last. Returns where they end.
uint64_t append_bins(WalkedProcess& process, Range storage, BinReader read_bin, std::vector<Range>& stacks) {
  for (; storage.begin + kBinSize <= storage.end; storage.begin += kBinSize) {
    const std::optional<Range> stack = read_bin(process, storage.begin);
    if (!stack) break;
    if (!stacks.empty() && (stack->end - stacks.back().end - 1 >= kLargestStack || stack->begin < stacks.back().end))
      break;
    stacks.push_back(*stack);
  }
  return storage.begin;
}

struct Cache {
  uint64_t first_bin = 0;
  std::vector<Range> stacks;  // none if there is no cache
};

Cache find_cache(WalkedProcess& process, Range storage, BinReader read_bin) {
  constexpr size_t kConvincingBins = 16;
  for (uint64_t address = round_up(storage.begin, kWordSize); address < storage.end; address += kWordSize) {
    std::vector<Range> stacks;
    const uint64_t end = append_bins(process, {address, storage.end}, read_bin, stacks);
    if (stacks.size() < kConvincingBins || !process.is_mapped({stacks.front().begin, stacks.back().end})) continue;
    // Before 5.3, the bins of large sizes come a few fields later.
    constexpr uint64_t kLongestGap = 192;
    const size_t small_bins = stacks.size();
    for (uint64_t gap = 0; read_bin == bin_before_5_3 && gap < kLongestGap && stacks.size() == small_bins;
         gap += kWordSize) {
      append_bins(process, {end + gap, storage.end}, read_bin, stacks);
    }
    return {address, std::move(stacks)};
  }
  return {};
}

// Before 5.3, a thread has a table of counters for the arenas. It is an ordinary block, and the only one that the
// fields just before the bins point at.
void remove_table_of_arenas(WalkedProcess& process, const Cache& cache, FoundHeap& heap) {
  constexpr uint64_t kFieldsBeforeBins = 64;
  process.for_each_word({cache.first_bin - kFieldsBeforeBins, cache.first_bin}, [&](uint64_t /*slot*/, uint64_t word) {
    if (FoundBlock* block = heap.starting_at(word)) block->state = FoundBlock::kNotThePrograms;
  });
}

}  // namespace

void remove_thread_cache(WalkedProcess& process, const process::StoppedThread& thread, bool is_changing,
                         FoundHeap& heap) {
  const Range storage = snapshot::static_storage_of(process.image(), thread);
  Cache cache = find_cache(process, storage, bin_since_5_3);
  if (cache.stacks.empty()) {
    cache = find_cache(process, storage, bin_before_5_3);
    if (cache.stacks.empty()) return;
    remove_table_of_arenas(process, cache, heap);
  }
  const std::vector<Range>& stacks = cache.stacks;

  FoundBlock* home = heap.around(stacks.front().end);
  const Range all = home != nullptr ? home->range() : Range{stacks.front().begin, stacks.back().end};
  if (home != nullptr) home->state = FoundBlock::kNotThePrograms;
  for (const Range stack : is_changing ? std::vector{all} : stacks) {
    process.for_each_word(stack, [&](uint64_t /*slot*/, uint64_t pointer) {
      FoundBlock* block = heap.starting_at(pointer);
      if (block != nullptr && is_changing) block->doubt();
      if (block != nullptr && !is_changing) block->state = FoundBlock::kNotThePrograms;
    });
  }
}

}  // namespace heapscope::allocators::jemalloc
