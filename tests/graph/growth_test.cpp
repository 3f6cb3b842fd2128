#include <map>
#include <random>

#include "analysis/graph/growth_by_owner.h"
#include "graph/graph_builder.h"
#include "support/catch.h"

namespace heapscope::analysis {
namespace {

using trace::Strength;
using trace::TypeRole;

// A program with stores, each of which has a map. An entry is a node, a key and a value, and the two are of one type.
class Program {
 public:
  static constexpr int64_t kEntryBytes = 48 + 20 + 1000;

  struct Store {
    std::string root;
    Strength strength = Strength::kStrong;  // of the root's edge
    bool is_in_root = false;                // the map is itself the variable
    std::vector<uint64_t> entries;          // the number of each one's first block
  };

  explicit Program(size_t count) : stores(count), next_number_(count) {
    for (size_t index = 0; index < count; index++) stores[index].root = "store" + std::to_string(index);
  }

  void add(size_t store, int count) {
    for (; count > 0; count--, next_number_ += 3) stores[store].entries.push_back(next_number_);
  }

  MemoryGraph snapshot() {
    test::GraphBuilder builder(catalog_);
    std::map<uint64_t, NodeId> nodes;  // by number, which is also the order of the addresses
    for (size_t index = 0; index < stores.size(); index++) {
      nodes[index];
      for (const uint64_t first : stores[index].entries) nodes.insert({{first, 0}, {first + 1, 0}, {first + 2, 0}});
    }
    for (auto& [number, node] : nodes) {
      const uint64_t part = number < stores.size() ? 3 : (number - stores.size()) % 3;
      constexpr uint64_t kSizes[] = {48, 20, 1000, 64};
      const char* const type = part == 3 ? "Store" : part == 0 ? "map storage" : "string storage";
      node = builder.block(type, kSizes[part], part == 3 ? TypeRole::kObject : TypeRole::kStorage);
      trace::Block& block = builder.snapshot.blocks[node];
      block.address = 0x10000 * (number + 1);
      block.number = number;
      block.stack = static_cast<trace::StackId>(1 + part);
    }
    for (size_t index = 0; index < stores.size(); index++) {
      const Store& store = stores[index];
      const NodeId root = builder.root(store.root);
      builder.edge(root, nodes[index], store.strength);
      for (size_t entry = 0; entry < store.entries.size(); entry++) {
        const uint64_t first = store.entries[entry];
        builder.edge(store.is_in_root ? root : nodes[index], nodes[first], Strength::kStrong, "rows");
        builder.edge(nodes[first], nodes[first + 1], Strength::kStrong, "[" + std::to_string(entry) + "].first");
        builder.edge(nodes[first], nodes[first + 2], Strength::kStrong, "[" + std::to_string(entry) + "].second");
      }
    }
    return builder.build();
  }

  std::vector<Store> stores;

 private:
  trace::Catalog catalog_;
  uint64_t next_number_;
};

// Blocks of any kind that point at each other in any way. Some of them are in every graph.
MemoryGraph tangle(trace::Catalog& catalog, std::mt19937& random) {
  constexpr Strength kStrengths[] = {Strength::kStrong, Strength::kRaw, Strength::kUnknown, Strength::kWeak};
  constexpr const char* kFields[] = {"", "left", "right", "[0]", "rows[1]"};
  constexpr NodeId kBlocks = 30;
  test::GraphBuilder builder(catalog);
  for (NodeId node = 0; node < kBlocks; node++) {
    const uint64_t number = random() % 2 == 0 ? node : kBlocks + random();
    builder.block(std::string(random() % 3, 'T'), 1 + number % 100);
    builder.snapshot.blocks[node].number = number;
    builder.snapshot.blocks[node].stack = number % 7;
  }
  const auto connect = [&](NodeId from) {
    const NodeId to = random() % kBlocks;
    const Strength strength = kStrengths[random() % std::size(kStrengths)];
    builder.edge(from, to, strength, kFields[random() % std::size(kFields)]);
  };
  for (unsigned left = random() % (3 * kBlocks); left > 0; left--) connect(random() % kBlocks);
  for (unsigned left = random() % 5; left > 0; left--) connect(builder.root("root" + std::to_string(random() % 6)));
  return builder.build();
}

}  // namespace

TEST_CASE("an owner is a guess if most of its bytes hang from a word that only looks like a pointer") {
  for (const uint64_t size : {10, 1000}) {
    trace::Catalog catalog;
    test::GraphBuilder builder(catalog);
    const NodeId queue = builder.block("Queue storage", 100, TypeRole::kStorage);
    builder.edge(builder.root("queue"), queue, Strength::kStrong);
    builder.edge(queue, builder.block("", size), Strength::kUnknown);
    const std::vector<OwnerGrowth> owners = growth_by_owner(nullptr, builder.build());
    REQUIRE(owners.size() == 1);
    CHECK(owners[0].is_guess == (size == 1000));
  }
}

TEST_CASE("the owners add up to the heap's change, and gain no more than was born") {
  for (unsigned seed = 0; seed < 1000; seed++) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    trace::Catalog catalog;
    const MemoryGraph before = tangle(catalog, random), after = tangle(catalog, random);
    int64_t born = 0, freed = 0;
    for (NodeId node = 0; node < after.block_count(); node++) {
      if (before.block(node).number == after.block(node).number) continue;
      born += static_cast<int64_t>(after.block(node).size);
      freed += static_cast<int64_t>(before.block(node).size);
    }
    int64_t gained = 0, net = 0, net_blocks = 0;
    for (const OwnerGrowth& owner : growth_by_owner(&before, after)) {
      gained += std::max<int64_t>(owner.net_bytes, 0);
      net += owner.net_bytes;
      net_blocks += owner.net_blocks;
    }
    REQUIRE(net == born - freed);
    REQUIRE(net_blocks == 0);
    REQUIRE(gained <= born);
    REQUIRE(growth_by_owner(&after, after).empty());
  }
}

TEST_CASE("a container's growth and entries are exact, whatever becomes of its name") {
  for (unsigned seed = 0; seed < 300; seed++) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const bool is_in_root = seed % 2 == 0;
    Program program(is_in_root ? 1 : 1 + random() % 3);
    for (size_t index = 0; index < program.stores.size(); index++) {
      program.stores[index].is_in_root = is_in_root;
      program.add(index, 1 + static_cast<int>(random() % 20));
    }
    const MemoryGraph before = program.snapshot();
    std::map<std::string, int64_t> expected, found;
    for (size_t index = 0; index < program.stores.size(); index++) {
      Program::Store& store = program.stores[index];
      const int freed = static_cast<int>(random() % (store.entries.size() + 1)),
                born = 1 + static_cast<int>(random() % 20);
      store.entries.erase(store.entries.begin(), store.entries.begin() + freed);
      program.add(index, born);
      if (random() % 2 == 0) store.root += "_moved";
      if (random() % 2 == 0) store.strength = Strength::kRaw;
      if (born != freed) expected[store.root + ".rows"] = born - freed;
    }
    for (const OwnerGrowth& owner : growth_by_owner(&before, program.snapshot())) {
      found[owner.name] = owner.net_entries;
      REQUIRE(owner.net_bytes == owner.net_entries * Program::kEntryBytes);
    }
    REQUIRE(found == expected);
  }
}

TEST_CASE("a queue that hands its entries on has not grown, and their new holder has") {
  Program program(2);
  program.add(0, 5);
  program.add(1, 7);
  const MemoryGraph before = program.snapshot();
  for (const uint64_t entry : std::exchange(program.stores[0].entries, {})) program.stores[1].entries.push_back(entry);
  program.add(0, 5);
  const std::vector<OwnerGrowth> owners = growth_by_owner(&before, program.snapshot());
  REQUIRE(owners.size() == 1);
  CHECK(owners[0].name == "store1.rows");
  CHECK(owners[0].net_entries == 5);
  CHECK(owners[0].net_bytes == 5 * Program::kEntryBytes);
}

}  // namespace heapscope::analysis
