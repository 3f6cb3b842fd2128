// Compares the streaming analyses with a model that keeps every block.
#include <cmath>
#include <map>
#include <random>

#include "analysis/events/allocation_query.h"
#include "analysis/events/diff.h"
#include "analysis/replay/generations.h"
#include "analysis/replay/live_curve.h"
#include "analysis/replay/totals.h"
#include "support/catch.h"
#include "support/error.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {
namespace {

constexpr uint64_t kNever = UINT64_MAX;

// Its life as indexes of events.
struct ModelBlock {
  trace::ProcessId process;
  trace::ThreadId thread;
  trace::StackId stack;
  trace::TypeId type;
  uint64_t size;
  uint64_t born;
  uint64_t freed = kNever;
  uint64_t ended = kNever;  // its process

  bool is_live(uint64_t events) const { return born < events && freed >= events && ended >= events; }
  uint64_t key(GroupBy by) const {
    return by == GroupBy::kStack ? stack : by == GroupBy::kType ? type : by == GroupBy::kSize ? size : thread;
  }
};

// Three processes of one thread each, which end at random.
struct RandomRun {
  explicit RandomRun(unsigned seed) : random(seed) {
    for (int child = 0; child < 2; ++child) builder.add_thread(builder.add_process("child"));
    const std::vector<trace::StackId> stacks{builder.stack({"a", "main"}), builder.stack({"a", "b", "main"}),
                                             builder.stack({"b", "main"})};
    const std::vector<trace::TypeId> types{0, builder.catalog.intern_type("C", "Apple"),
                                           builder.catalog.intern_type("C", "Pear")};
    std::vector<trace::ProcessId> running{0, 1, 2};
    for (trace::Time step = 1; step < 300; ++step) {
      const uint64_t now = builder.writer.event_count();
      const trace::ProcessId process = running[random() % running.size()];
      const size_t victim = blocks.empty() ? 0 : random() % blocks.size();
      if (random() % 120 == 0 && running.size() > 1) {
        builder.writer.end_process(process);
        std::erase(running, process);
        for (ModelBlock& block : blocks) block.ended = block.process == process ? now : block.ended;
      } else if (random() % 3 != 0 && !blocks.empty() && blocks[victim].is_live(now)) {
        builder.free(victim);
        blocks[victim].freed = now;
      } else {
        const uint64_t size = random() % 4 * (random() % 2 ? 24 : 100'000);
        blocks.push_back({process, process, stacks[random() % 3], types[random() % 3], size, now});
        const trace::BlockNumber number = builder.allocate(blocks.back().stack, size, process);
        if (blocks.back().type != 0) builder.writer.name(number, blocks.back().type);
      }
      if (random() % 10 == 0) builder.tick(step * 1000);
      if (random() % 40 == 0) builder.writer.flush();
      if (random() % 60 == 0) builder.mark("lap");
    }
    builder.tick(300'000);
    builder.finish();
  }

  uint64_t live_bytes(const Scope& scope, uint64_t events) const {
    uint64_t bytes = 0;
    for (const ModelBlock& block : blocks) bytes += scope.has(block.process) && block.is_live(events) ? block.size : 0;
    return bytes;
  }

  std::mt19937 random;
  test::TraceBuilder builder;
  std::vector<ModelBlock> blocks;
};

std::map<uint64_t, Group> model_groups(const RandomRun& run, const Scope& scope, GroupBy by) {
  std::vector<ModelBlock> chosen = run.blocks;
  const uint64_t to = scope.to.event_index;
  std::erase_if(chosen, [&](const ModelBlock& block) {
    return !scope.has(block.process) || block.born < scope.from.event_index || block.born >= to;
  });
  std::map<uint64_t, Group> groups;
  for (const ModelBlock& block : chosen) {
    Group& group = groups[block.key(by)];
    group.allocated += {1, block.size};
    if (block.freed >= to) group.persistent += {1, block.size};
    if (block.is_live(to)) group.live += {1, block.size};
    const uint64_t alive = std::count_if(chosen.begin(), chosen.end(), [&](const ModelBlock& other) {
      return other.key(by) == block.key(by) && other.is_live(block.born + 1);
    });
    group.peak_count = std::max(group.peak_count, alive);
  }
  return groups;
}

}  // namespace

TEST_CASE("groups, totals and peaks of any range equal the model's") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  RandomRun run(seed);
  const trace::Reader reader(run.builder.path);
  const Calls calls(reader.catalog());
  Scope scope;
  if (seed % 2 == 1) scope.processes = {true, seed % 4 == 1, false};
  if (seed % 3 != 0) scope.from = {.event_index = run.random() % 150};
  if (seed % 3 != 0) scope.to = {.event_index = 150 + run.random() % 149};

  for (const GroupBy by : {GroupBy::kStack, GroupBy::kType, GroupBy::kSize, GroupBy::kThread}) {
    const std::map<uint64_t, Group> expected = model_groups(run, scope, by);
    const std::vector<Group> groups = group_allocations(reader, calls, scope, by);
    REQUIRE(groups.size() == expected.size());
    for (const Group& group : groups) {
      const Group& model = expected.at(group.key);
      CHECK(group.allocated == model.allocated);
      CHECK(group.persistent == model.persistent);
      CHECK(group.live == model.live);
      CHECK(group.peak_count == model.peak_count);
    }
  }

  const Group whole = sum(group_allocations(reader, calls, scope, GroupBy::kCategory));
  const RangeTotals found = totals(reader, scope);
  CHECK(found.allocated == whole.allocated);
  CHECK(found.persistent == whole.persistent);
  uint64_t peak = 0;
  for (uint64_t events = scope.from.event_index; events <= std::min<uint64_t>(scope.to.event_index, 299); ++events) {
    peak = std::max(peak, run.live_bytes(scope, events));
  }
  CHECK(found.peak_bytes == peak);
  CHECK(answer(reader, calls, {.scope = scope, .lifespan = Lifespan::kAtPeak}).total.persistent.bytes == peak);

  uint64_t highest = 0;
  for (const TimeSlice& slice : timeline(reader, scope, 7)) highest = std::max(highest, slice.peak_bytes);
  CHECK(highest == peak);
}

TEST_CASE("generations count what was born and freed between marks") {
  RandomRun run(GENERATE(range(100U, 106U)));
  const trace::Reader reader(run.builder.path);
  const std::vector<Generation> all = generations(reader, {});
  REQUIRE(all.size() == reader.catalog().marks.size() + 1);
  for (const Generation& generation : all) {
    const auto within = [&](uint64_t index) {
      return index >= generation.from.event_index && index < generation.to.event_index;
    };
    std::map<trace::TypeId, Turnover> expected;
    for (const ModelBlock& block : run.blocks) {
      if (within(block.born)) expected[block.type].born += {1, block.size};
      if (within(block.freed)) expected[block.type].freed += {1, block.size};
    }
    REQUIRE(generation.by_type.size() == expected.size());
    int64_t net = 0;
    for (const Turnover& type : generation.by_type) {
      CHECK(type.born == expected[type.id].born);
      CHECK(type.freed == expected[type.id].freed);
    }
    for (const Turnover& stack : generation.by_stack) net += stack.net_bytes();
    CHECK(net == generation.total.net_bytes());
  }
}

TEST_CASE("a moment is a time or a mark, and a time cuts the trace in two") {
  RandomRun run(7);
  const trace::Reader reader(run.builder.path);
  const std::vector<trace::Mark>& marks = reader.catalog().marks;
  REQUIRE(marks.size() >= 2);
  CHECK(parse_moment(reader, {}, "lap").event_index == marks[0].event_index);
  CHECK(parse_moment(reader, {}, "lap#2").event_index == marks[1].event_index);
  CHECK_THROWS_WITH(parse_moment(reader, {}, "lpa"),
                    "'lpa' is neither a time, like 1.5s, nor a mark in the trace; did you mean 'lap'?");

  const Moment middle = parse_moment(reader, {}, "150us");
  const Amount before = totals(reader, {.to = middle}).allocated, after = totals(reader, {.from = middle}).allocated;
  CHECK(before.count > 0);
  CHECK(after.count > 0);
  CHECK(before + after == totals(reader).allocated);
}

TEST_CASE("a diff adds up to the totals of both runs") {
  RandomRun first(1), second(2);
  const trace::Reader before(first.builder.path), after(second.builder.path);
  const Diff changes = diff(before, after, DiffTree::kWith);
  CHECK(changes.total.before.at_peak.bytes == before.totals().peak_bytes);
  CHECK(changes.total.after.at_peak.bytes == after.totals().peak_bytes);
  CHECK(changes.total.after.allocated == totals(after).allocated);
  CHECK(changes.tree.size() == 5);
  CHECK(changes.tree[0].before == changes.total.before);
  CHECK(changes.tree[0].after == changes.total.after);
  CHECK(changes.functions.size() == 2);
  CHECK(diff(before, before, DiffTree::kWithout).functions.empty());
}

TEST_CASE("a sampled trace gives estimates near the true figures") {
  constexpr uint64_t kSampleBytes = 1000, kBlocks = 200'000;
  test::TraceBuilder builder;
  builder.catalog.settings.sample_bytes = kSampleBytes;
  std::mt19937 random(4);
  for (const uint64_t size : {40, 700, 5000}) {
    std::bernoulli_distribution is_sampled(1 - std::exp(-static_cast<double>(size) / kSampleBytes));
    const trace::StackId stack = builder.stack({"make"});
    for (uint64_t index = 0; index < kBlocks; ++index) {
      if (!is_sampled(random)) continue;
      const trace::BlockNumber block = builder.allocate(stack, size);
      if (size != 700) builder.free(block);
    }
  }
  const trace::Reader reader(builder.finish());
  const std::vector<Group> groups = group_allocations(reader, Calls(reader.catalog()), {}, GroupBy::kSize);
  REQUIRE(groups.size() == 3);
  for (const Group& group : groups) {
    CHECK(std::abs(static_cast<double>(group.allocated.count) / kBlocks - 1) < 0.03);
    CHECK(std::abs(static_cast<double>(group.allocated.bytes) / (kBlocks * group.key) - 1) < 0.03);
    CHECK(group.persistent == (group.key == 700 ? group.allocated : Amount{}));
  }
  CHECK(totals(reader).allocated == sum(groups).allocated);
  CHECK_THROWS_AS(require_every_block(reader, "this"), Error);
}

}  // namespace heapscope::analysis
