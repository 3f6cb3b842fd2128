#include "process/cached_memory.h"

#include <random>

#include "image_builder.h"
#include "support/catch.h"

namespace heapscope::test {

TEST_CASE("the cache gives the process's bytes through sweeps, jumps and holes") {
  constexpr uint64_t kMiB = 1 << 20, kStart = 64 * kMiB, kEnd = kStart + 40 * kMiB;
  constexpr Range kHole = {kStart + 21 * kMiB, kStart + 21 * kMiB + 3 * kPageSize};
  ImageBuilder image;
  image.map({kStart, kHole.begin});
  image.map({kHole.end, kEnd});
  for (uint64_t page = kStart; page < kEnd; page += kPageSize) {
    if (!kHole.contains(page)) image.set_word(page, page);
  }

  // With the larger number of blocks the cache grows on the way.
  process::CachedMemory memory(image.process, GENERATE(1 << 15, 1 << 21));
  size_t wrong = 0;
  const auto check = [&](uint64_t page) {
    uint64_t word = 0;
    const bool is_read = memory.read(page, std::as_writable_bytes(std::span(&word, 1)));
    wrong += kHole.contains(page) || page >= kEnd ? is_read : !is_read || word != page;
  };
  std::mt19937_64 random(3);
  const auto any_page = [&] { return kStart + random() % ((kEnd - kStart) / kPageSize) * kPageSize; };
  for (int sweep = 0; sweep < 60; ++sweep) {
    const uint64_t first = any_page(), end = first + random() % (24 * kMiB);
    for (uint64_t page = first; page < end; page += kPageSize) {
      check(page);
      if (page - first > 3 * kMiB && random() % 300 == 0) check(any_page());
    }
    for (int jump = 0; jump < 2000; ++jump) check(any_page());
  }
  CHECK(wrong == 0);
}

}  // namespace heapscope::test
