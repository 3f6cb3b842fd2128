#include <fcntl.h>

#include <random>
#include <thread>

#include "random_trace.h"
#include "support/catch.h"
#include "trace/codec/event_decoder.h"
#include "trace/codec/event_summary.h"
#include "trace/model/walked_block.h"

namespace heapscope::trace {

TEST_CASE("a random history is read as it was written") {
  const uint64_t seed = GENERATE(range(0, 30));
  CAPTURE(seed);
  const test::RandomTrace written(seed, seed < 2 ? 120'000 : 100 * seed);
  const Reader reader(written.builder.path);
  CHECK(reader.incomplete_reason().empty());

  const std::vector<Event> events = test::events_of(reader);
  CHECK(events.size() == written.events.size());
  CHECK(test::first_difference(events, written.events) == events.size());
  CHECK(reader.duration() >= events.back().time);

  CHECK(write_record(reader.totals()) == write_record(written.tree));
  for (ProcessId process = 0; process < written.processes.size(); ++process) {
    CHECK(write_record(reader.totals(process)) == write_record(written.processes[process]));
  }

  REQUIRE(reader.snapshots().size() == written.snapshots.size());
  for (size_t index = 0; index < written.snapshots.size(); ++index) {
    CHECK(test::same_snapshot(reader.load_snapshot(index), written.snapshots[index]));
  }

  const auto& stacks = written.builder.catalog.stacks;
  CHECK(std::equal(
      stacks.begin(), stacks.end(), reader.catalog().stacks.begin(), reader.catalog().stacks.end(),
      [](StackNode one, StackNode other) { return one.caller == other.caller && one.frame == other.frame; }));
}

TEST_CASE("millions of events without a tick span chunks, and a loop takes almost no room") {
  constexpr uint64_t kRounds = 4'300'000;
  test::TraceBuilder builder;
  const StackId stack = builder.stack({"loop"});
  const BlockNumber kept = builder.allocate(stack, 1000);
  for (uint64_t round = 0; round < kRounds; ++round) builder.writer.free(0, builder.writer.allocate(0, stack, 8), 8);
  builder.free(kept);
  const Reader reader(builder.finish());

  uint64_t count = 0;
  Event last{};
  reader.replay([&](std::span<const Event> batch, uint64_t) {
    count += batch.size();
    last = batch.back();
    return true;
  });
  CHECK(count == 2 * kRounds + 2);
  CHECK(last.size == 1000);
  CHECK(reader.totals().peak_bytes == 1008);
  CHECK(test::read_file(builder.path).size() < count / 100);
}

TEST_CASE("a large snapshot is split, also within one node's edges") {
  test::TraceBuilder builder;
  Snapshot snapshot;
  snapshot.blocks.resize(600'000);
  for (NodeId node = 0; node < snapshot.blocks.size(); ++node) {
    snapshot.blocks[node] = {32 * uint64_t{node}, 24, node};
    snapshot.edges.push_back({node, 0, 8 * node});
  }
  snapshot.roots.resize(1);
  snapshot.first_edge.resize(snapshot.node_count());
  snapshot.first_edge.push_back(snapshot.edges.size());
  builder.add_snapshot(snapshot);
  CHECK(test::same_snapshot(Reader(builder.finish()).load_snapshot(0), snapshot));
  CHECK(test::read_file(builder.path).size() < 20'000);
}

TEST_CASE("a snapshot's parts may end among nodes without edges, or exactly between two nodes") {
  const size_t edges_of_each = GENERATE(0, 2);
  Snapshot snapshot{.blocks = std::vector<Block>(300'000), .first_edge = {0}};
  for (NodeId node = 0; node < snapshot.blocks.size(); ++node) {
    const size_t count = node + 1 == snapshot.blocks.size() ? 5 : edges_of_each;
    for (uint32_t edge = 0; edge < count; ++edge) snapshot.edges.push_back({node * 7 % 1000 + edge, 0, 8 * edge});
    snapshot.first_edge.push_back(snapshot.edges.size());
  }
  test::TraceBuilder builder;
  builder.writer.add_snapshot(pack_snapshot(snapshot));
  CHECK(test::same_snapshot(Reader(builder.finish()).load_snapshot(0), snapshot));
}

TEST_CASE("block numbers stay whole up to the highest that an allocation can have") {
  constexpr uint64_t kBlocks = 40'000;
  const BlockNumber first = GENERATE(as<BlockNumber>(), 1ULL << 32, 1ULL << 42, kFirstWalkedNumber - kBlocks) - 12'345;
  CAPTURE(first);
  const test::Scratch scratch;
  const std::string path = scratch / "high";
  Catalog catalog;
  catalog.processes.emplace_back();
  catalog.threads.emplace_back();
  const TypeId named = catalog.intern_type("C", "named"), seen = catalog.intern_type("C", "seen");
  Writer writer(Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), catalog, 0, first);

  // A block's size says which one it is. The first and the last are named late, and stay.
  std::mt19937_64 random(first);
  std::vector<BlockNumber> live, freed;
  writer.allocate(0, 0, 0);
  for (uint64_t size = 1; size < kBlocks; ++size) {
    live.push_back(writer.allocate(0, 0, size));
    if (random() % 2 == 0) continue;
    if (random() % 2 == 0) std::swap(live.back(), live[random() % live.size()]);
    writer.free(0, freed.emplace_back(live.back()), live.back() - first);
    live.pop_back();
  }
  const BlockNumber last = writer.allocate(0, 0, kBlocks);
  writer.name(first, named);
  writer.add_snapshot(
      pack_snapshot({.blocks = {{.number = last, .type = seen}, {.number = first}}, .first_edge = {0, 0, 0}}));
  writer.finish();

  const Reader reader(path);
  std::vector<BlockNumber> read_frees;
  uint64_t wrong = 0;
  EventDecoder decoder = reader.start_replay(first);
  reader.replay(decoder, UINT64_MAX, [&](std::span<const Event> batch, uint64_t) {
    for (const Event& event : batch) {
      const TypeId type = event.block == last ? seen : 0;
      wrong += event.block != first + event.size || event.type != (event.block == first ? named : type);
      if (event.kind == EventKind::kFree) read_frees.push_back(event.block);
    }
    return true;
  });
  CHECK(wrong == 0);
  CHECK(read_frees == freed);
  size_t survivors = 0;
  decoder.live_blocks().for_each([&](BlockNumber, const LiveBlock&) { ++survivors; });
  CHECK(survivors == live.size() + 2);
  CHECK(reader.load_snapshot(0).blocks.at(0).number == first + kBlocks);
}

TEST_CASE("values of a later release read as ones that claim nothing") {
  test::TraceBuilder builder;
  builder.catalog.edit_type(builder.catalog.intern_type("C", "node")).role = TypeRole{99};
  builder.catalog.edit_process(0).ending = Ending{99};
  builder.catalog.accounts.push_back({.shares = {{.use = Use{99}}}, .calls = {{.call = MemoryCall{99}}}});
  builder.writer.add_snapshot(pack_snapshot({.info = {.cause = SnapshotCause{99}},
                                             .blocks = {{}},
                                             .roots = {{.kind = RootKind{99}}},
                                             .counts = {{.state = ObjectState{15}}},
                                             .first_edge = {0, 0, 1},
                                             .edges = {{0, 0, UINT32_MAX, Strength{7}, kCapture}}}));
  const Reader reader(builder.finish());
  CHECK(reader.catalog().types.at(1).role == TypeRole::kObject);
  CHECK(reader.catalog().processes[0].ending == Ending::kUnknown);
  CHECK(reader.catalog().accounts.at(0).shares.at(0).use == Use::kOther);
  CHECK(reader.catalog().accounts.at(0).calls.at(0).call == MemoryCall::kOther);
  const Snapshot snapshot = reader.load_snapshot(0);
  CHECK(snapshot.info.cause == SnapshotCause::kOther);
  CHECK(snapshot.roots.at(0).kind == RootKind::kOther);
  CHECK(snapshot.counts.at(0).state == ObjectState::kOther);
  const Edge& edge = snapshot.edges.at(0);
  CHECK(std::make_tuple(edge.offset, edge.strength, edge.flags) ==
        std::make_tuple(UINT32_MAX, Strength::kUnknown, kCapture));
}

TEST_CASE("a replay stops when it is asked to") {
  const test::RandomTrace written(1, 5000);
  int batches = 0;
  Reader(written.builder.path).replay([&](std::span<const Event>, uint64_t) { return ++batches < 2; });
  CHECK(batches == 2);
}

TEST_CASE("a trace that is still being written opens") {
  test::TraceBuilder builder;
  builder.allocate(builder.stack({"main"}), 24);
  builder.writer.flush();
  const auto allocations_on_disk = [&]() -> uint64_t {
    try {
      return Reader(builder.path).totals().allocations;
    } catch (const std::exception&) {
      return 0;
    }
  };
  for (int tries = 0; tries < 6000 && allocations_on_disk() == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  const Reader early(builder.path);
  builder.allocate(0, 8);
  builder.finish();
  CHECK(early.incomplete_reason().find("still being written") != std::string::npos);
  CHECK(test::events_of(early).size() == 1);
  CHECK(test::events_of(Reader(builder.path)).size() == 2);
}

TEST_CASE("after a failed write the Writer says why, and takes events without waiting") {
  Catalog catalog;
  catalog.processes.emplace_back();
  catalog.threads.emplace_back();
  Writer writer(Descriptor(open("/dev/full", O_WRONLY | O_CLOEXEC)), catalog);
  writer.flush();
  for (int count = 0; count < 2'000'000; ++count) writer.allocate(0, 0, 8);
  writer.finish();
  CHECK(writer.failure() == "No space left on device");
}

}  // namespace heapscope::trace
