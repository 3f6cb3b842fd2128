#include "record/tables/block_table.h"

#include <algorithm>
#include <bit>

#include "support/error.h"

namespace heapscope::record {
namespace {

MappedMemory smallest_table() { return MappedMemory::zeroed(1); }

template <typename Entry>
void extend(MappedMemory& memory, Entry*& entries, size_t count) {
  memory.extend(count * sizeof(Entry));
  entries = memory.as<Entry>();
}

}  // namespace

BlockTable::BlockTable()
    : chain_memory_(smallest_table()), rest_memory_(smallest_table()), pool_memory_(smallest_table()), free_memory_(smallest_table()) {
  make_room(1024);
}

void BlockTable::make_room(size_t limit) {
  if (limit > kHasMore) throw Error("a process has more than {} live blocks", size_);
  limit_ = limit;
  // A small table is kept sparser, where that costs little memory.
  const size_t chains = std::clamp<size_t>(16 * limit, 1 << 16, std::clamp<size_t>(4 * limit, 1 << 21, kHasMore));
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
