#include "allocators/glibc/free_lists.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>

#include "allocators/glibc/chunks.h"

namespace heapscope::allocators::glibc {
namespace {

// A thread's cache is a block with a counter for each bin, and then the heads of their lists.
struct CacheLayout {
  uint64_t bins, counter_size;
  bool counts_free_slots;

  constexpr uint64_t chunk_size() const { return round_up(bins * (counter_size + kWordSize) + kWordSize, kAlignment); }
};
constexpr CacheLayout kCacheLayouts[] = {{64, 1, false}, {64, 2, false}, {76, 2, true}};  // from 2.26, 2.30 and 2.42
constexpr uint64_t kBinsOfOneSize = 64;  // the others take any large chunk
constexpr uint64_t kAnySize = 0;

// A chunk keeps a remainder that is too small to be split off. glibc 2.43 may also add the header's size twice.
const CacheLayout* cache_layout_of(const FoundBlock& block) {
  const auto* layout = std::ranges::find_if(kCacheLayouts, [&](const CacheLayout& each) {
    return chunk_size_of(block) - each.chunk_size() < kSmallestChunk + (each.counts_free_slots ? kAlignment : 0);
  });
  return layout != std::end(kCacheLayouts) ? layout : nullptr;
}

uint64_t chunk_size_of_bin(uint64_t bin) { return bin < kBinsOfOneSize ? kSmallestChunk + bin * kAlignment : kAnySize; }

}  // namespace

const FreeLists::LinkForm FreeLists::kLinkForms[] = {{0, true}, {0, false}, {kHeaderSize, true}, {kHeaderSize, false}};

std::optional<FoundBlock*> FreeLists::link_in(const FoundBlock& block, LinkForm form) {
  constexpr int kManglingShift = 12;
  const uint64_t link = process_.at(block.address) ^ (form.is_mangled ? block.address >> kManglingShift : 0);
  FoundBlock* to = link != 0 ? heap_.starting_at(link + form.to_block) : nullptr;
  return link == 0 || to != nullptr ? std::optional(to) : std::nullopt;
}

// All links of a list have one form. A single link proves little: at the low addresses of a program that is not
// position-independent, a plain one may also lead to a block when it is read as mangled.
FreeLists::List FreeLists::follow(uint64_t slot, uint64_t to_block, uint64_t chunk_size) {
  List mangled = follow_as(slot, {to_block, true}, chunk_size);
  if (mangled.broken_at == 0) return mangled;
  List plain = follow_as(slot, {to_block, false}, chunk_size);
  return plain.broken_at == 0 || plain.blocks.size() > mangled.blocks.size() ? plain : mangled;
}

FreeLists::List FreeLists::follow_as(uint64_t slot, LinkForm form, uint64_t chunk_size) {
  List list = {.chunk_size = chunk_size};
  const uint64_t head = process_.at(slot);
  if (head == 0) return list;
  for (FoundBlock* block = heap_.starting_at(head + form.to_block);;) {
    // Brent's cycle detection: a circular list comes back to the block that it had at the last power of two.
    const bool is_circle = !list.blocks.empty() && block == list.blocks[std::bit_floor(list.blocks.size()) - 1];
    if (block == nullptr || is_circle || block->state == FoundBlock::kNotThePrograms ||
        (chunk_size != kAnySize && chunk_size_of(*block) != chunk_size)) {
      list.broken_at = slot;
      return list;
    }
    list.blocks.push_back(block);
    const std::optional<FoundBlock*> next = link_in(*block, form);
    list.has_mangled_link |= next && form.is_mangled;
    if (next && *next == nullptr) {
      list.ends_with_plain_null = !form.is_mangled;
      return list;
    }
    slot = block->address;
    block = next.value_or(nullptr);
  }
}

void FreeLists::remove(List list) {
  if (list.blocks.empty() && list.broken_at == 0) return;
  for (FoundBlock* block : list.blocks) block->state = FoundBlock::kNotThePrograms;
  if (!list.blocks.empty()) list.blocks = {list.blocks.back()};
  removed_.push_back(std::move(list));
}

void FreeLists::remove_fast_bins(Range heads) {
  for (uint64_t slot = heads.begin; slot < heads.end; slot += kWordSize) {
    remove(follow(slot, kHeaderSize, chunk_size_of_bin((slot - heads.begin) / kWordSize)));
  }
}

// A block is taken for a cache if each list has chunks of its bin's size, and as many as its counter says. One that a
// thread points at may be off in a bin or two, as after a use of freed memory, and may be empty.
bool FreeLists::remove_thread_cache(FoundBlock& block, bool is_known_to_thread) {
  const CacheLayout* layout = cache_layout_of(block);
  if (layout == nullptr || block.state == FoundBlock::kNotThePrograms) return false;
  const uint64_t heads = block.address + layout->bins * layout->counter_size;
  const auto counter = [&](uint64_t bin) -> uint64_t {
    return layout->counter_size == 1 ? process_.at<uint8_t>(block.address + bin)
                                     : process_.at<uint16_t>(block.address + 2 * bin);
  };
  uint64_t capacity = 0;
  for (uint64_t bin = 0; layout->counts_free_slots && bin < kBinsOfOneSize; ++bin) {
    if (process_.at(heads + bin * kWordSize) == 0) capacity = counter(bin);
  }

  std::vector<List> lists;
  size_t sound = 0, unsound = 0;
  for (uint64_t bin = 0; bin < layout->bins; ++bin) {
    List list = follow(heads + bin * kWordSize, 0, chunk_size_of_bin(bin));
    if (layout->counts_free_slots && capacity == 0) capacity = counter(bin) + list.blocks.size();
    const uint64_t expected = layout->counts_free_slots ? capacity - counter(bin) : counter(bin);
    if (list.broken_at == 0 && bin < kBinsOfOneSize && list.blocks.size() != expected) {
      list.broken_at = list.blocks.empty() ? heads + bin * kWordSize : list.blocks.back()->address;
    }
    constexpr size_t kMostUnsound = 4;
    if (list.broken_at != 0 && ++unsound > (is_known_to_thread ? kMostUnsound : 0)) return false;
    sound += !list.blocks.empty();
    lists.push_back(std::move(list));
  }
  if (sound == 0 && capacity == 0 && (!is_known_to_thread || unsound != 0)) return false;
  block.state = FoundBlock::kNotThePrograms;
  for (List& list : lists) remove(std::move(list));
  return true;
}

// After a fork, no thread is left to point at the caches of the parent's other threads.
void FreeLists::remove_thread_caches() {
  for (FoundBlock& block : heap_.blocks) remove_thread_cache(block, false);
  for (const process::StoppedThread& thread : process_.image().threads) {
    std::vector<FoundBlock*> candidates;
    process_.for_each_word(snapshot::static_storage_of(process_.image(), thread),
                           [&](uint64_t /*address*/, uint64_t word) {
                             FoundBlock* block = heap_.starting_at(word);
                             if (block != nullptr && cache_layout_of(*block) != nullptr) candidates.push_back(block);
                           });
    if (std::ranges::any_of(candidates, [](auto* block) { return block->state == FoundBlock::kNotThePrograms; }))
      continue;
    std::ranges::sort(candidates);  // a cache is among its thread's first blocks
    for (FoundBlock* block : candidates) {
      if (remove_thread_cache(*block, true)) break;
    }
  }
}

// malloc's own functions point at a chunk's header, and may have taken a whole list out of its bin.
void FreeLists::doubt_chunks_held_by(const process::StoppedThread& thread) {
  const auto doubt_list_from = [&](FoundBlock* block, LinkForm form) {
    const bool hides_blocks = form.is_mangled || form.to_block != 0;  // a plain pointer to a block holds it anyway
    while (block != nullptr) {
      block->doubt();
      block = hides_blocks ? link_in(*block, form).value_or(nullptr) : nullptr;
      if (block != nullptr && block->state != FoundBlock::kLive) return;
    }
  };
  process_.for_each_word_in_hand(thread, [&](uint64_t word) {
    for (const uint64_t offset : {uint64_t{0}, kHeaderSize}) {
      for (const LinkForm form : kLinkForms) doubt_list_from(heap_.starting_at(word + offset), form);
    }
  });
}

// The rest of a list is among the blocks of its size that start with a link.
void FreeLists::doubt_rest_of_broken_lists() {
  const bool mangles = std::ranges::any_of(removed_, &List::has_mangled_link);
  absl::flat_hash_set<uint64_t> sizes;
  for (const List& list : removed_) {
    if (list.broken_at == 0 && !(mangles && list.ends_with_plain_null)) continue;
    heap_.note_damage("the list of free chunks", list.broken_at != 0 ? list.broken_at : list.blocks.back()->address);
    sizes.insert(list.chunk_size);
  }
  if (sizes.empty()) return;
  for (FoundBlock& block : heap_.blocks) {
    const bool is_large = chunk_size_of(block) > chunk_size_of_bin(kBinsOfOneSize - 1);
    if (!sizes.contains(is_large ? kAnySize : chunk_size_of(block))) continue;
    for (const LinkForm form : kLinkForms) {
      if ((form.is_mangled || !mangles) && link_in(block, form)) block.doubt();
    }
  }
}

}  // namespace heapscope::allocators::glibc
