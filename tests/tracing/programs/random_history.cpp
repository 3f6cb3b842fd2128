// Threads allocate, resize and free each other's blocks at random. The program keeps the simplest possible account of
// that and prints it: for each site, its allocations, bytes, live blocks and live bytes.
#include "../../cases/tracing/case.h"

#include <array>
#include <atomic>
#include <mutex>
#include <random>
#include <thread>

NOINLINE void* site_0(void* /*old*/, size_t size) {
  void* block = malloc(size);
  KEEP(block);
  return block;
}

NOINLINE void* site_1(void* /*old*/, size_t size) {
  void* block = calloc(1, size);
  KEEP(block);
  return block;
}

NOINLINE void* site_2(void* /*old*/, size_t size) {
  void* block = aligned_alloc(64, size);
  KEEP(block);
  return block;
}

NOINLINE void* site_3(void* old, size_t size) {
  void* block = realloc(old, size);
  KEEP(block);
  return block;
}

struct Slot {
  std::mutex lock;
  void* block = nullptr;
  size_t size = 0, site = 0;
};

static std::array<Slot, 2000> slots;
static std::atomic<size_t> allocations[4], bytes[4];

static void run(unsigned seed) {
  constexpr void* (*kSites[])(void*, size_t) = {site_0, site_1, site_2, site_3};
  std::mt19937 random(seed);
  for (int step = 0; step < 30000; step++) {
    Slot& slot = slots[random() % slots.size()];
    const std::lock_guard guard(slot.lock);
    const size_t site = random() % 6, size = 1 + random() % (random() % 100 == 0 ? 300000 : 200);
    if (site == 5) {
      CHECK(site_3(slot.block, SIZE_MAX / 2) == nullptr);
      continue;
    }
    if (site != 3) free(slot.block);
    slot.block = site < 4 ? kSites[site](slot.block, size) : nullptr;
    if (slot.block == nullptr) continue;
    slot.size = size;
    slot.site = site;
    allocations[site]++;
    bytes[site] += size;
  }
}

int main(int /*argc*/, char** argv) {
  const auto seed = static_cast<unsigned>(strtoul(argv[1], nullptr, 10));
  std::array<std::thread, 24> threads;
  const size_t count = 2 + seed * 7 % (threads.size() - 1);
  for (size_t i = 0; i < count; i++) threads[i] = std::thread(run, seed * 100 + i);
  for (size_t i = 0; i < count; i++) threads[i].join();
  for (size_t site = 0; site < 4; site++) {
    size_t live = 0, live_bytes = 0;
    for (const Slot& slot : slots) {
      if (slot.block != nullptr && slot.site == site) live++, live_bytes += slot.size;
    }
    printf("%zu %zu %zu %zu\n", allocations[site].load(), bytes[site].load(), live, live_bytes);
  }
}
