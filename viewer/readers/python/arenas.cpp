#include "readers/python/arenas.h"

#include <bit>
#include <bitset>
#include <cstring>

#include "readers/python/interpreter.h"

namespace heapscope::readers::python {
namespace {

using cpython::Arena;
using cpython::Pool;

uint64_t first_pool_of(const Arena& arena) { return round_up(arena.address, Pool::kSize); }

bool is_sound(const Arena& arena) {
  const uint64_t first = first_pool_of(arena), end = round_down(arena.address + Arena::kSize, Pool::kSize);
  return arena.address % kPageSize == 0 && arena.pools == (end - first) / Pool::kSize &&
         arena.free_pools <= arena.pools && arena.next_pool % Pool::kSize == 0 && first <= arena.next_pool &&
         arena.next_pool <= end;
}

// No symbol leads to an interpreter's table of arenas, but it is a block of a distinctive size and form.
std::vector<Arena> arenas_in(process::Memory& memory, const trace::Block& block) {
  const uint64_t entries = std::bit_floor(block.size / sizeof(Arena));
  constexpr uint64_t kMostEntries = 1 << 22;
  if (entries < Arena::kFewestInTable || entries > kMostEntries) return {};
  // PYTHONMALLOC=debug puts guards around it.
  constexpr uint64_t kGuardBefore = 16, kGuardAfter = 8;
  for (const uint64_t guard : {uint64_t{0}, kGuardBefore}) {
    if (!block_fits(block, entries * sizeof(Arena) + (guard != 0 ? guard + kGuardAfter : 0))) continue;
    // The first entry has been used, and keeps its number of pools when its arena is given back.
    const Arena first = memory.read_value<Arena>(block.address + guard).value_or(Arena{});
    if (Arena::kSize / Pool::kSize - first.pools > 1) continue;
    std::vector<Arena> arenas(entries);
    memory.read(block.address + guard, std::as_writable_bytes(std::span(arenas)));
    std::erase_if(arenas, [](const Arena& arena) { return arena.address == 0 || !is_sound(arena); });
    return arenas;
  }
  return {};
}

// Returns false, having added nothing, unless the pool's header and its list of free blocks agree.
bool add_pool(uint64_t address, std::span<const std::byte> bytes, std::vector<trace::Block>& blocks) {
  Pool pool;
  std::memcpy(&pool, bytes.data(), sizeof pool);
  const uint64_t size = (pool.size_class + uint64_t{1}) * Pool::kGrain;
  if (size > Pool::kLargestBlock || pool.last_offset != Pool::kSize - size || pool.next_offset < sizeof pool ||
      pool.next_offset > Pool::kSize || (pool.next_offset - sizeof pool) % size != 0) {
    return false;
  }
  if (pool.live_blocks == 0) return true;
  const uint64_t used = (pool.next_offset - sizeof pool) / size;
  std::bitset<Pool::kSize / Pool::kGrain> is_free;
  for (uint64_t free = pool.first_free; free != 0;) {
    const uint64_t offset = free - address - sizeof pool;
    if (offset % size != 0 || offset / size >= used || is_free[offset / size]) return false;
    is_free[offset / size] = true;
    std::memcpy(&free, &bytes[free - address], sizeof free);
  }
  // A thread may have stopped between changing the count and changing the list. The block in question is in its
  // registers, or is at worst mistaken for one that the runtime keeps.
  const uint64_t live = used - is_free.count();
  if (live + 1 < pool.live_blocks || live > pool.live_blocks + uint64_t{1}) return false;
  const uint8_t flags = trace::kWalked | trace::kPoolBlock | (live != pool.live_blocks ? trace::kRuntimeOwned : 0);
  for (uint64_t index = 0; index < used; ++index) {
    const uint64_t block = address + sizeof pool + index * size;
    if (!is_free[index])
      blocks.push_back({.address = block, .size = size, .number = trace::number_of_walked(block), .flags = flags});
  }
  return true;
}

}  // namespace

void add_arena_blocks(StoppedProcess& process) {
  std::vector<Arena> arenas;
  for (const trace::Block& block : process.blocks) {
    for (const Arena& arena : arenas_in(*process.memory, block)) arenas.push_back(arena);
  }
  std::ranges::sort(arenas, {}, &Arena::address);

  std::vector<trace::Block> blocks;
  std::vector<std::byte> bytes(Arena::kSize);
  uint64_t end = 0;
  for (const Arena& arena : arenas) {
    const uint64_t first = first_pool_of(arena);
    const std::span used = std::span(bytes).first(arena.next_pool - first);
    if (arena.address < end || process.memory->read(first, used) != used.size()) continue;
    end = arena.address + Arena::kSize;
    append_range(process.runtime_heaps, {arena.address, first});
    for (uint64_t pool = first; pool < arena.next_pool; pool += Pool::kSize) {
      if (add_pool(pool, used.subspan(pool - first, Pool::kSize), blocks))
        append_range(process.runtime_heaps, {pool, pool + Pool::kSize});
    }
    append_range(process.runtime_heaps, {arena.next_pool, end});
  }
  insert_blocks(process, std::move(blocks));
}

}  // namespace heapscope::readers::python
