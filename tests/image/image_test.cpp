#include <random>
#include <set>

#include "image/image_builder.h"
#include "record/recording/catalog_mirror.h"
#include "support/catch.h"

namespace heapscope::test {
namespace {

using Links = std::set<std::pair<trace::NodeId, trace::NodeId>>;

constexpr Range kHeap = {0x5500'0000'0000, 0x5500'0004'0000}, kData = {0x7f00'0000'0000, 0x7f00'0000'2000};

// All roots count as one, whose node is kNoNode.
Links links_of(const trace::Snapshot& snapshot) {
  Links links;
  for (trace::NodeId node = 0; node < snapshot.node_count(); ++node) {
    for (const trace::Edge& edge : snapshot.edges_of(node))
      links.emplace(snapshot.is_root(node) ? trace::kNoNode : node, edge.to);
  }
  return links;
}

TEST_CASE("the graph of an image has an edge for each word that points into a block, and none for free memory") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937_64 random(seed);
    ImageBuilder image;
    image.map(kHeap, "[heap]");
    image.map(kData);
    for (uint64_t address = kHeap.begin + 16; address + 512 < kHeap.end; address += 16 + random() % 3 * 16) {
      const uint64_t size = 16 * (1 + random() % 20);
      image.add_block(address, size);
      address += size;
    }
    const std::vector<trace::Block>& blocks = image.process.blocks;
    Links expected;
    const auto point = [&](uint64_t slot) {
      const trace::NodeId to = random() % blocks.size();
      image.set_word(slot, blocks[to].address + random() % blocks[to].size);
      return to;
    };
    for (trace::NodeId from = 0; from < blocks.size(); ++from) {
      for (uint64_t offset = 0; offset < blocks[from].size; offset += kWordSize * (1 + random() % 30)) {
        if (const trace::NodeId to = point(blocks[from].address + offset); to != from) expected.emplace(from, to);
      }
      point(blocks[from].address + blocks[from].size);
    }
    for (uint64_t slot = kData.begin; slot < kData.end; slot += 512) expected.emplace(trace::kNoNode, point(slot));
    CHECK((links_of(image.inspect().snapshot) == expected));
  }
}

TEST_CASE("an image of random words, threads and overlapping blocks gives a graph") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    const auto any_word = [&] {
      const Range range = random() % 2 == 0 ? kHeap : kData;
      return random() % 4 == 0 ? random() >> random() % 64 : range.begin + random() % range.size() / 8 * 8;
    };
    ImageBuilder image;
    image.map(kHeap, seed % 2 == 0 ? "[heap]" : "");
    image.map(kData, "[stack]");
    for (uint64_t address = kHeap.begin; address < kHeap.end + 8192; address += 1 + random() % 4096) {
      image.add_block(address, random() % 8192);
    }
    for (const Range range : {kHeap, kData}) {
      for (uint64_t slot = range.begin; slot < range.end; slot += kWordSize * (1 + random() % 8))
        image.set_word(slot, any_word());
    }
    for (int tid = 1; tid < 4; ++tid) {
      const uint64_t descriptor = kHeap.begin + random() % 64 * 2048;
      image.set_word(descriptor, descriptor);
      image.set_word(descriptor + 16, descriptor);
      process::StoppedThread thread = {tid, "", any_word(), descriptor, {any_word()}};
      std::generate(thread.frame.begin(), thread.frame.end(), any_word);
      image.process.threads.push_back(thread);
    }
    const trace::Snapshot snapshot = image.inspect().snapshot;
    REQUIRE(snapshot.first_edge.size() == snapshot.node_count() + 1);
    CHECK(
        std::ranges::all_of(snapshot.edges, [&](const trace::Edge& edge) { return edge.to < snapshot.blocks.size(); }));
  }
}

TEST_CASE("what two workers name in any order keeps its meaning in the recording's catalog") {
  std::mt19937 random(1);
  trace::Catalog recording;
  std::array<record::CatalogMirror, 2> mirrors;
  for (int round = 0; round < 300; ++round) {
    const auto any_name = [&] { return "n" + std::to_string(random() % 100); };
    const trace::TypeId hooked = recording.intern_type("C", any_name());
    record::CatalogMirror& mirror = mirrors[random() % 2];
    mirror.take_stacks_and_types(recording);
    const std::string type = any_name(), field = any_name();
    trace::Snapshot snapshot = {
        .blocks = {{.type = mirror.catalog().intern_type("C", type)}, {.type = mirror.own_type(hooked)}}};
    mirror.catalog().edit_type(snapshot.blocks[0].type).size = round;
    snapshot.edges.emplace_back(0, mirror.catalog().intern(field), 0);
    recording.intern_type("C", any_name());  // the recorder goes on meanwhile
    mirror.publish(recording);
    mirror.translate(snapshot);
    REQUIRE(snapshot.blocks[0].type == recording.intern_type("C", type));
    REQUIRE(recording.types[snapshot.blocks[0].type].size == static_cast<uint64_t>(round));
    REQUIRE(snapshot.blocks[1].type == hooked);
    REQUIRE(recording.text(snapshot.edges[0].field) == field);
  }
}

}  // namespace
}  // namespace heapscope::test
