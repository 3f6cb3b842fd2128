#include <map>
#include <random>

#include "record/tables/block_listing.h"
#include "record/tables/block_order.h"
#include "record/tables/regions.h"
#include "record/tables/tracked_blocks.h"
#include "support/catch.h"

namespace heapscope::record {
namespace {

using Numbers = std::map<uint64_t, uint64_t>;  // by address

Numbers numbers_of(BlockListing& listing) {
  while (!listing.list_slice()) continue;
  Numbers numbers;
  for (const TrackedBlock& block : listing.blocks()) REQUIRE(numbers.emplace(block.address(), block.number()).second);
  return numbers;
}

TEST_CASE("the fields of a tracked block keep every value up to their limits") {
  std::mt19937_64 random(5);
  const auto up_to = [&](uint64_t most) { return random() % 2 == 0 ? most : random() % (most + 1); };
  for (int round = 0; round < 1000; ++round) {
    const uint64_t extent = random(), number = up_to(TrackedBlock::kMaxNumber), stack = up_to(TrackedBlock::kMaxStack),
                   size = up_to(uint64_t{2} * TrackedBlock::kHugeSize), tag = up_to(TrackedBlock::kMaxTag);
    TrackedBlock block(extent, number, stack, size);
    REQUIRE(block.tag() == 0);
    block.set_tag(up_to(TrackedBlock::kMaxTag));
    block.set_tag(tag);
    REQUIRE(block.extent() == extent);
    REQUIRE(block.number() == number);
    REQUIRE(block.stack() == stack);
    REQUIRE(block.size() == std::min<uint64_t>(size, TrackedBlock::kHugeSize));
    REQUIRE(block.tag() == tag);
  }
}

TEST_CASE(
    "forked processes have the blocks that copying at each fork would give them, and a listing those of its moment") {
  struct Process {
    std::shared_ptr<TrackedBlocks> blocks;
    Numbers model;
    uint32_t sequence;
  };
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    std::vector<Process> processes = {{std::make_shared<TrackedBlocks>(), {}, UINT32_MAX - 1000}};
    std::vector<std::pair<std::unique_ptr<BlockListing>, Numbers>> listings;
    constexpr uint64_t kFirst = TrackedBlock::kMaxNumber - 20000;  // so that a number with too few bits would show
    for (uint64_t number = kFirst; number < TrackedBlock::kMaxNumber; ++number) {
      Process& process = processes[random() % processes.size()];
      const uint64_t address = 16 * (1 + random() % 3000), choice = random() % 2000;
      if (choice == 0) {
        Process child = {std::make_shared<TrackedBlocks>(process.blocks, process.sequence), process.model,
                         process.sequence};
        processes.push_back(std::move(child));
      } else if (choice < 3) {
        listings.emplace_back(std::make_unique<BlockListing>(process.blocks, number), process.model);
      } else if (choice < (seed % 2 == 0 ? 100 : 0) && process.model.contains(address)) {
        const TrackedBlock block = process.blocks->remove(address, process.sequence++);
        process.blocks->restore(address, block, process.sequence++);
      } else if (process.model.erase(address) != 0) {
        process.blocks->remove(address, process.sequence++);
      } else {
        process.blocks->add({address, number}, process.sequence++, [](const TrackedBlock&) { FAIL("it was free"); });
        process.model[address] = number;
      }
    }
    for (Process& process : processes) {
      listings.emplace_back(std::make_unique<BlockListing>(process.blocks, TrackedBlock::kMaxNumber), process.model);
    }
    for (auto& [listing, model] : listings) CHECK((numbers_of(*listing) == model));
  }
}

TEST_CASE("a table lists its blocks by address, and names the one that a block displaces") {
  std::mt19937_64 random(3);
  BlockTable table;
  Numbers model;
  for (uint64_t number = 1; number < 60000; ++number) {
    const uint64_t address = (random() % 4 << 38) + 0xfff00000 + 16 * (random() % 20000 << random() % 2 * 8);
    uint64_t gone = 0;
    if (random() % 4 == 0) {
      gone = table.take(address).number();
      REQUIRE(gone == model[address]);
      model.erase(address);
    } else {
      table.put({address, number}, [&](const TrackedBlock& displaced) { gone = displaced.number(); });
      REQUIRE(gone == std::exchange(model[address], number));
    }
  }
  std::vector<std::pair<const uint64_t, uint64_t>> listed;
  std::vector<TrackedBlock> all;
  table.for_each([&](const TrackedBlock& block) { all.push_back(block); });
  visit_by_address(all, [&](std::span<const TrackedBlock> blocks) {
    for (const TrackedBlock& block : blocks) listed.emplace_back(block.address(), block.number());
  });
  CHECK(std::equal(listed.begin(), listed.end(), model.begin(), model.end()));
}

TEST_CASE("a table and its copy keep blocks that share a chain, in whatever order they leave") {
  std::mt19937_64 random(4);
  BlockTable table;
  Numbers model;
  for (uint64_t number = 1; number < 200'000; ++number) {
    const uint64_t address = 1 + random() % 50'000;  // sixteen to a chain
    const uint64_t expected = model.contains(address) ? model[address] : 0;
    const TrackedBlock* found = table.find(address);
    REQUIRE((found != nullptr ? found->number() : 0) == expected);
    if (random() % 2 == 0) {
      REQUIRE(table.take(address).number() == expected);
      model.erase(address);
    } else {
      table.put({address, model[address] = number});
    }
    if (number % 30'000 == 0) table = table.copy();
  }
  CHECK(table.size() == model.size());
  CHECK_FALSE(table.take(0));
  CHECK(table.find(0) == nullptr);
}

TEST_CASE("regions follow a model of each page") {
  std::mt19937 random(1);
  Regions regions;
  std::vector<trace::StackId> pages(64);
  for (trace::StackId stack = 1; stack < 2000; ++stack) {
    const uint64_t begin = random() % 56, end = begin + random() % 9;
    const bool maps = random() % 2 == 0;
    maps ? regions.add({begin, end, snapshot::RegionOwner::kProgram, stack}) : regions.remove(begin, end);
    std::fill(&pages[begin], &pages[end], maps ? stack : 0);
    std::vector<trace::StackId> found(pages.size());
    for (const snapshot::Region& region : regions.by_address()) {
      for (uint64_t page = region.begin; page < region.end; ++page) found[page] += region.stack;
    }
    REQUIRE(found == pages);
  }
}

TEST_CASE("a block's extent never claims more than is usable, nor much less") {
  std::mt19937_64 random(2);
  for (int i = 0; i < 10000; ++i) {
    const uint64_t size = random() >> (34 + random() % 30), usable = size + (random() >> (38 + random() % 26));
    const uint64_t claimed = size + protocol::slack_of(protocol::make_extent(4096, size, usable), size);
    REQUIRE(claimed <= usable);
    REQUIRE(usable - claimed < (usable - size < 0x8000 ? 1U : 4096U));
  }
}

}  // namespace
}  // namespace heapscope::record
