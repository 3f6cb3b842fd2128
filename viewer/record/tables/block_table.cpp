#include "record/tables/block_table.h"

#include <algorithm>
#include <bit>

#include "support/error.h"

namespace heapscope::record {
namespace {

template <typename Entry>
void extend(MappedMemory& memory, Entry*& entries, size_t count) {
  memory.extend_table(count * sizeof(Entry));
  entries = memory.as<Entry>();
}

}  // namespace

// Five times a power of two, so that a large table has from 3.2 to 6.4 chains for each block.
BlockTable::BlockTable() { make_room(5 << 8); }

void BlockTable::make_room(size_t limit) {
  if (limit > kHasMore) throw Error("a process has more than {} live blocks", size_);
  limit_ = limit;
  // A small table is kept sparser, where that costs little memory.
  constexpr size_t kFewestChains = 1 << 16, kMostSparseChains = 1 << 21;
  const size_t wanted = std::max(3 * limit, std::clamp(12 * limit, kFewestChains, kMostSparseChains));
  const size_t chains = std::min<size_t>(std::bit_ceil(wanted), kHasMore);
  extend(chain_memory_, chains_.first, chains);
  chains_.mask = chains - 1;
  chains_.bits = std::countr_zero(chains);
  extend(rest_memory_, rests_, limit);
  extend(pool_memory_, pool_, limit);
  extend(free_memory_, free_indexes_, limit + kPutsAhead);
}

// Returns the index of the block that was taken out from behind the chain's first, or 0.
uint32_t BlockTable::unlink_later(Chain& chain, uint64_t address) {
  for (Chain* before = &chain; *before >= kHasMore;) {
    Chain& rest = rests_[index_in(*before)];
    if (const uint32_t index = index_in(rest); pool_[index].address() == address) {
      rest = rest_of(rest);
      if (rest == 0) *before &= ~kHasMore;
      return index;
    }
    before = &rest;
  }
  return 0;
}

void BlockTable::link_all() {
  for_each([&](const TrackedBlock& block) { prepend(chains_.of(block.address()), index_of(block)); });
}

// The table grows in place, since fresh memory costs more than clearing does.
void BlockTable::grow() {
  const uint32_t old_mask = chains_.mask;
  make_room(2 * limit_);
  if (chains_.mask == old_mask) return;
  std::fill_n(chains_.first, size_t{old_mask} + 1, 0);
  link_all();
}

BlockTable BlockTable::copy() const {
  BlockTable twin;
  twin.make_room(limit_);
  std::copy_n(pool_, limit_, twin.pool_);
  std::copy(free_indexes_ + size_, free_indexes_ + limit_, twin.free_indexes_ + size_);
  twin.size_ = size_;
  twin.link_all();
  return twin;
}

}  // namespace heapscope::record
