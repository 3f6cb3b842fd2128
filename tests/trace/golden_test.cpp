#include <xxhash.h>

#include <random>

#include "random_trace.h"
#include "support/catch.h"

namespace heapscope::trace {
namespace {

class Digest {
 public:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    const uint64_t words[] = {static_cast<uint64_t>(numbers)...};
    value = XXH64(words, sizeof words, value);
  }

  uint64_t value = 0;
};

uint64_t digest_of(const std::vector<Event>& events) {
  Digest digest;
  for (const Event& event : events) {
    digest.add(event.kind, event.change, event.count, event.process, event.thread, event.stack, event.type, event.size,
               event.block, event.time, event.born);
  }
  return digest.value;
}

uint64_t digest_of(const Snapshot& snapshot) {
  Digest digest;
  for (const Block& block : snapshot.blocks) {
    digest.add(block.address, block.size, block.number, block.slack, block.stack, block.type, block.flags);
  }
  for (const Counts& counts : snapshot.counts) {
    digest.add(counts.node, counts.strong, counts.unowned, counts.weak, counts.state, counts.has_side_table,
               counts.manual);
  }
  for (const Root& root : snapshot.roots) digest.add(root.kind, root.name, root.type);
  for (const uint64_t first : snapshot.first_edge) digest.add(first);
  for (const Edge& edge : snapshot.edges) digest.add(edge.to, edge.field, edge.offset, edge.strength);
  return digest.value;
}

std::string spell_stack(const Catalog& catalog, StackId id) {
  std::string text;
  for (; id != 0; id = catalog.stacks[id].caller) {
    const Location& place = catalog.frames[catalog.stacks[id].frame].locations.at(0);
    text += catalog.text(place.function) + ':' + std::to_string(place.line) + ' ';
  }
  return text;
}

}  // namespace

// Each file is a RandomTrace, and the numbers come from its model. If this fails, traces that users keep are misread:
// give the format a new version, and add a file for it.
TEST_CASE("a trace of format version 1 reads as it always did") {
  const Reader reader(test::source_path("tests/traces/version-1.heapscope"));
  CHECK(reader.incomplete_reason().empty());
  CHECK(reader.totals().events == 6848);
  CHECK(reader.totals().peak_bytes == 9054837311848);
  CHECK(digest_of(test::events_of(reader)) == 0x47063745c4542fdc);

  REQUIRE(reader.snapshots().size() == 2);
  CHECK(digest_of(reader.load_snapshot(0)) == 0xcad65b73ba9b9787);

  const Catalog& catalog = reader.catalog();
  CHECK(catalog.processes.size() == 3);
  CHECK(catalog.processes[0].ending == Ending::kExited);
  CHECK(catalog.threads[1].name == "worker");
  CHECK(catalog.types.at(2).name == "Keeper");
  CHECK(catalog.modules.at(1).path == "/bin/program");
  CHECK(spell_stack(catalog, 42) == "f1:0 g2:0 main:0 ");
}

TEST_CASE("a trace of format version 2 reads as it always did") {
  const Reader reader(test::source_path("tests/traces/version-2.heapscope"));
  CHECK(reader.incomplete_reason().empty());
  CHECK(reader.totals().events == 4891);
  CHECK(reader.totals().peak_bytes == 7673305252928);
  CHECK(digest_of(test::events_of(reader)) == 0x33ed17a82860fdba);
  CHECK(reader.catalog().processes.size() == 2);

  REQUIRE(reader.snapshots().size() == 4);
  const Snapshot snapshot = reader.load_snapshot(0);
  CHECK(digest_of(snapshot) == 0x8afd1276638673bd);
  Digest flags;
  for (const Edge& edge : snapshot.edges) flags.add(edge.flags);
  CHECK(flags.value == 0x63e73d8cc46954ff);
}

// This history is long and random enough for columns in planes, and for recent blocks that are freed in no order.
TEST_CASE("random frees read the same from a kept trace of format version 2 and from a new one") {
  test::TraceBuilder builder;
  const StackId stack = builder.stack({"cache"});
  std::mt19937 random(1);
  std::vector<BlockNumber> cache(500), freed;
  for (BlockNumber& block : cache) block = builder.allocate(stack, 1);
  for (int round = 0; round < 5000; ++round) {
    BlockNumber& block = cache[random() % cache.size()];
    builder.free(freed.emplace_back(block));
    block = builder.allocate(stack, random() % 2000);
  }
  const Reader written(builder.finish());
  const std::vector<Event> events = test::events_of(written);
  std::vector<BlockNumber> read_as_freed;
  for (const Event& event : events) {
    if (event.kind == EventKind::kFree) read_as_freed.push_back(event.block);
  }
  CHECK(read_as_freed == freed);
  const Reader kept(test::source_path("tests/traces/version-2-random-frees.heapscope"));
  CHECK(digest_of(test::events_of(kept)) == digest_of(events));
}

TEST_CASE("a folded trace of format version 2 has the totals and the last events of the whole one") {
  const Reader whole(test::source_path("tests/traces/version-2.heapscope"));
  const Reader folded(test::source_path("tests/traces/version-2-folded.heapscope"));
  CHECK(folded.incomplete_reason().empty());
  CHECK(folded.totals().events == whole.totals().events);
  CHECK(folded.totals().peak_bytes == whole.totals().peak_bytes);

  const std::vector<Event> all = test::events_of(whole);
  const auto first_kept = static_cast<ptrdiff_t>(folded.kept_from().event_index);
  CHECK(first_kept == 4136);
  CHECK(digest_of(test::events_of(folded)) == digest_of({all.begin() + first_kept, all.end()}));
  Digest cells;
  for (const FoldedCell& cell : folded.load_folded_cells())
    cells.add(cell.thread, cell.stack, cell.type, cell.born, cell.until, cell.is_freed, cell.amount.bytes);
  CHECK(cells.value == 0xd2f98174d1304b7c);
}

}  // namespace heapscope::trace
