#include <algorithm>
#include <random>

#include "snapshot/block_index.h"
#include "snapshot/word_set.h"
#include "support/catch.h"

namespace heapscope::snapshot {

TEST_CASE("the index finds the innermost block of an address") {
  for (unsigned seed = 0; seed < 30; seed++) {
    INFO("seed " << seed);
    std::mt19937_64 random(seed);
    const auto some_size = [&] { return random() % (uint64_t{1} << (random() % 40 == 0 ? random() % 34 : 8)); };
    std::vector<trace::Block> blocks;
    for (uint64_t address = 0xfff00000; blocks.size() < 400; address += 1 + some_size()) {
      const trace::Block outer{.address = address, .size = some_size(), .slack = static_cast<uint32_t>(random() % 9)};
      blocks.push_back(outer);
      if (outer.size > 8 && random() % 4 == 0) {
        const uint64_t offset = random() % 2 * (random() % (outer.size / 2));
        const trace::Block inner{.address = address + offset, .size = outer.size / 4, .flags = trace::kPoolBlock};
        blocks.insert(blocks.end() - (offset == 0 && random() % 2 == 0), inner);
      }
      address += outer.size + outer.slack;
    }

    const BlockIndex index(blocks);
    const auto usable = [](const trace::Block& block) { return std::max<uint64_t>(block.size + block.slack, 1); };
    for (const trace::Block& block : blocks) {
      const uint64_t end = block.address + usable(block);
      for (const uint64_t address : {block.address - 1, block.address, block.address + block.size / 2, end - 1, end}) {
        trace::NodeId expected = trace::kNoNode;
        for (trace::NodeId node = 0; node < blocks.size(); node++) {
          if (address - blocks[node].address >= usable(blocks[node])) continue;
          if (expected == trace::kNoNode || blocks[node].flags == trace::kPoolBlock) expected = node;
        }
        REQUIRE(index.find(address) == expected);
      }
    }
  }
}

TEST_CASE("a range set agrees with a flag for each address") {
  std::mt19937 random(1);
  RangeSet set;
  std::vector<bool> model(200);
  for (int step = 0; step < 1000; step++) {
    const uint64_t begin = random() % 150;
    const Range range{begin, begin + random() % 50};
    const bool adds = random() % 2 == 0;
    std::vector<bool> taken(model.size());
    if (adds) {
      set.add(range);
    } else {
      for (const Range part : set.take(range)) std::fill_n(taken.begin() + part.begin, part.size(), true);
    }
    std::vector<bool> expected(model.size()), held(model.size());
    for (uint64_t address = 0; address < model.size(); address++) {
      expected[address] = !adds && range.contains(address) && model[address];
      if (range.contains(address)) model[address] = adds;
      held[address] = set.contains(address);
    }
    REQUIRE(taken == expected);
    REQUIRE(held == model);
  }
}

TEST_CASE("a word set has every word that a range touched") {
  std::mt19937 random(1);
  WordSet set;
  std::vector<bool> model(1 << 17), held(model.size());
  for (int step = 0; step < 300; step++) {
    const uint64_t begin = random() % 900000;
    const Range range{begin, begin + random() % (step % 50 == 0 ? 100000 : 1200)};
    set.add(range);
    for (uint64_t address = range.begin; address < range.end; address++) model[address / kWordSize] = true;
  }
  for (size_t word = 0; word < held.size(); word++) held[word] = set.contains(word * kWordSize);
  CHECK((held == model));
}

}  // namespace heapscope::snapshot
