#include "analysis/timeline/activity.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include "analysis/events/allocations.h"
#include "analysis/replay/totals.h"
#include "analysis/timeline/block_list.h"
#include "analysis/timeline/refine.h"
#include "support/catch.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {
namespace {

// Two processes, of which one ends early, with many stacks and lifetimes of every length.
std::string random_activity(test::TraceBuilder& builder, unsigned seed, int steps = 4000) {
  std::mt19937 random(seed);
  std::vector<trace::StackId> stacks;
  for (int index = 0; index < 300; ++index) {
    std::vector<std::string> frames;
    for (unsigned depth = 1 + random() % 6; depth-- > 0;) frames.push_back(fmt::format("f{}", random() % 8));
    stacks.push_back(builder.stack(frames));
  }
  const trace::ProcessId child = builder.add_process("child");
  const trace::ThreadId threads[] = {0, builder.add_thread(), builder.add_thread(child)};
  std::vector<trace::BlockNumber> live[3];
  trace::Time now = 0;
  for (int step = 0; step < steps; ++step) {
    if (step == steps / 8 * 5) builder.writer.end_process(child);
    if (step % 1500 == 700) builder.mark("mark");
    if (step % 10 == 0) builder.tick(now += 1000 + random() % 50'000);
    if (step % (steps / 40) == 0) builder.writer.flush();
    const unsigned thread = random() % (step < steps / 8 * 5 ? 3 : 2);
    std::vector<trace::BlockNumber>& blocks = live[thread];
    if (blocks.empty() || random() % 100 < 53) {
      blocks.push_back(builder.allocate(stacks[random() % stacks.size()], 1 + random() % 5000, threads[thread]));
      continue;
    }
    if (seed % 2 == 1 || random() % 50 == 0) std::swap(blocks[random() % blocks.size()], blocks.back());
    builder.free(blocks.back());
    blocks.pop_back();
  }
  builder.catalog.edit_process(child).ending = trace::Ending::kExited;
  builder.tick(now + 1000);
  return builder.finish();
}

uint64_t live_at(const Activity& activity, Slice moment) {
  uint64_t bytes = 0;
  for (const Cell& cell : activity.cells) bytes += cell.born < moment && moment <= cell.until ? cell.amount.bytes : 0;
  return bytes;
}

void check_range(const trace::Reader& reader, const Calls& calls, const Activity& activity, Slice from, Slice to) {
  std::map<uint64_t, std::pair<Amount, Amount>> summed, expected;
  for (const Cell& cell : activity.cells) {
    if (cell.born < from || cell.born >= to) continue;
    auto& [allocated, persistent] = summed[activity.sites[cell.site].category];
    allocated += cell.amount;
    if (!cell.freed || cell.until >= to) persistent += cell.amount;
  }
  const Scope scope{.from = {.event_index = activity.moments[from].event_index},
                    .to = {.event_index = activity.moments[to].event_index}};
  for (const Group& group : group_allocations(reader, calls, scope, GroupBy::kCategory)) {
    expected[group.key] = {group.allocated, group.persistent};
  }
  CHECK(summed == expected);
}

// Every block, from a plain replay.
std::vector<BlockRecord> all_records(const trace::Reader& reader, std::vector<uint64_t>& born_index) {
  std::vector<BlockRecord> records;
  reader.replay([&](std::span<const trace::Event> batch, uint64_t index) {
    for (const trace::Event& event : batch) {
      if (event.kind == trace::EventKind::kAllocate) {
        records.push_back({event.size, kNever, event.block, event.time, kNever, event.stack, event.type, event.thread});
        born_index.push_back(index);
      } else if (event.kind == trace::EventKind::kFree) {
        records[event.block].lifetime = event.time - records[event.block].born;
        records[event.block].freed_index = index;
      }
      ++index;
    }
    return true;
  });
  return records;
}

void check_every_cell(const trace::Reader& reader, const Activity& activity, const Scope& scope) {
  std::vector<uint64_t> born_index;
  std::map<std::tuple<trace::StackId, Slice, Slice, bool>, Amount> cells;
  std::map<std::pair<Slice, uint32_t>, Amount> sizes, lifetimes;
  const auto last = static_cast<Slice>(activity.moments.size() - 1);
  const auto bin_of = [](uint64_t value) { return value <= 1 ? 0 : std::bit_width(value - 1); };
  for (const BlockRecord& record : all_records(reader, born_index)) {
    const trace::ProcessId process = reader.catalog().threads[record.thread].process;
    const Slice born = activity.slice_of_event(born_index[record.number]);
    const bool freed = activity.slice_of_event(record.freed_index) < last;
    const Slice until = activity.slice_of_event(freed ? record.freed_index : activity.site_map->process_end[process]);
    if (born == last || until < 0 || !scope.has(process, record.thread)) continue;
    cells[{record.stack, born, until, freed}] += {1, record.size};
    if (born >= 0) sizes[{born, bin_of(record.size)}] += {1, record.size};
    if (born >= 0 && freed) lifetimes[{born, bin_of(record.lifetime)}] += {1, record.size};
  }
  for (const Cell& cell : activity.cells)
    cells[{activity.sites[cell.site].stack, cell.born, cell.until, cell.freed}] -= cell.amount;
  for (const BinCell& bin : activity.sizes) sizes[{bin.slice, bin.bin}] -= bin.amount;
  for (const BinCell& bin : activity.lifetimes) lifetimes[{bin.slice, bin.bin}] -= bin.amount;
  const auto differs = [](const auto& entry) { return entry.second != Amount{}; };
  CHECK(std::count_if(cells.begin(), cells.end(), differs) == 0);
  CHECK(std::count_if(sizes.begin(), sizes.end(), differs) == 0);
  CHECK(std::count_if(lifetimes.begin(), lifetimes.end(), differs) == 0);
}

// Long enough for blocks to outlive the decoder's ring, with shelves that hold few of them.
constexpr int kLongRun = 40'000;
constexpr IndexLimits kTightIndex{.shortest_segment = 1500, .blocks = 3000, .blocks_per_list = 16};

}  // namespace

TEST_CASE("sums of cells equal a replay of any range, however much was merged") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  const auto [site_limit, cell_limit] =
      GENERATE(std::pair(20'000, 400'000), std::pair(60, 400'000), std::pair(2000, 1900), std::pair(2000, 900));
  test::TraceBuilder builder;
  const trace::Reader reader(random_activity(builder, seed));
  const Calls calls(reader.catalog());
  const Activity activity = summarise_activity(
      reader, calls, {.site_limit = static_cast<size_t>(site_limit), .cell_limit = static_cast<size_t>(cell_limit)});
  const auto last = static_cast<Slice>(activity.moments.size() - 1);

  CHECK((activity.merged_stacks == 0) == (site_limit == 20'000));
  CHECK(activity.sites.size() <= site_limit + 3 * 8U);
  uint64_t peak = 0;
  for (Slice moment = 1; moment <= last; ++moment) {
    REQUIRE(activity.moments[moment - 1].time < activity.moments[moment].time);
    peak = std::max(peak, live_at(activity, moment));
  }
  CHECK(peak == reader.totals().peak_bytes);
  if (std::any_of(activity.sites.begin(), activity.sites.end(),
                  [](auto& site) { return site.category == kMergedCategory; })) {
    Amount total;
    for (const Cell& cell : activity.cells) total += cell.amount;
    CHECK(total == totals(reader).allocated);
    return;
  }
  check_range(reader, calls, activity, 0, last);
  std::mt19937 random(seed);
  for (int round = 0; round < 6; ++round) {
    const auto from = static_cast<Slice>(random() % last);
    check_range(reader, calls, activity, from, from + 1 + static_cast<Slice>(random() % (last - from)));
  }
}

TEST_CASE("a stretch of the timeline starts with the older blocks, and takes a moment at any time") {
  const unsigned seed = GENERATE(range(4U, 10U));
  CAPTURE(seed);
  test::TraceBuilder builder;
  const trace::Reader reader(random_activity(builder, seed, kLongRun));
  const Calls calls(reader.catalog());
  const EventIndex index(reader, calls, kTightIndex);
  REQUIRE(index.segments().size() > 10);
  const trace::Time start = reader.duration() / 4 * (seed % 4),
                    length = seed % 4 == 0 ? reader.duration() : reader.duration() / 5;
  Scope scope{.from = {.time = start}, .to = {.time = start + length}};
  if (seed == 9) scope.thread = 1;
  const Activity coarse =
      summarise_activity(reader, calls, {.scope = scope, .start = &index.start_before(scope.from), .columns = 8});

  CHECK(coarse.moments == summarise_activity(reader, calls, {.scope = scope, .columns = 8}).moments);
  CHECK(live_at(coarse, 0) ==
        sum(group_allocations(reader, calls, {.thread = scope.thread, .to = scope.from}, GroupBy::kType)).live.bytes);
  check_every_cell(reader, coarse, scope);

  // The second lies where the child ends, in a run that includes that.
  const std::vector<trace::Time> times{start + length / 7, start + length / 8 * 5 + 1, start + length / 7 + 90'000,
                                       2 * reader.duration()};
  const Activity fine = with_moments_at(reader.catalog(), index, coarse, times);
  REQUIRE(fine.moments.size() == coarse.moments.size() + 3);
  const auto typed =
      std::find_if(fine.moments.begin(), fine.moments.end(), [&](auto& at) { return at.time == times[0]; });
  REQUIRE(typed != fine.moments.end());
  CHECK(fine.next_blocks[typed - fine.moments.begin()] == totals(reader, {.to = {.time = times[0]}}).allocated.count);
  check_every_cell(reader, fine, scope);
}

TEST_CASE("a list of blocks from the index equals one from all blocks") {
  const unsigned seed = GENERATE(1U, 2U);
  test::TraceBuilder builder;
  const trace::Reader reader(random_activity(builder, seed, kLongRun));
  const Calls calls(reader.catalog());
  const EventIndex index(reader, calls, kTightIndex);
  std::vector<uint64_t> born_index;
  std::vector<BlockRecord> records = all_records(reader, born_index);
  std::sort(records.begin(), records.end(), is_listed_before);
  std::mt19937 random(seed);
  for (int round = 0; round < 40; ++round) {
    CAPTURE(seed, round);
    uint64_t cuts[] = {random() % kLongRun, random() % kLongRun, random() % kLongRun};
    std::sort(cuts, cuts + 3);
    const uint64_t from = cuts[0], peak = cuts[1], to = cuts[2];
    const BlockRecord& example = records[random() % records.size()];
    const uint64_t category = category_key(calls, example.type, example.stack);
    BlockQuery query{.scope = {.from = {.event_index = from}, .to = {.event_index = to}},
                     .peak = {.event_index = peak},
                     .filter = static_cast<BlockFilter>(round % 4),
                     .wants = [&](uint64_t key) { return key == category; },
                     .limit = 1 + random() % 60};
    if (round % 5 == 0) query.scope.thread = example.thread;

    size_t ranks[3] = {};
    std::multimap<size_t, trace::BlockNumber> ranked;
    for (const BlockRecord& record : records) {
      const uint64_t born = born_index[record.number];
      const bool persists = record.freed_index >= to, at_peak = born < peak && record.freed_index >= peak;
      const bool shown[] = {true, persists, !persists, at_peak};
      const bool is_too_old = born < from && query.filter != BlockFilter::kAtPeak;
      if (is_too_old || born >= to || !shown[round % 4] || category_key(calls, record.type, record.stack) != category)
        continue;
      if (query.scope.has(0, record.thread)) ranked.emplace(ranks[persists ? 0 : at_peak ? 1 : 2]++, record.number);
    }
    std::vector<trace::BlockNumber> expected, listed;
    for (const auto& [rank, number] : ranked) expected.push_back(number);
    expected.resize(std::min(expected.size(), query.limit));
    std::sort(expected.begin(), expected.end());
    for (const BlockRecord& record : list_blocks(index, calls, query)) listed.push_back(record.number);
    CHECK(listed == expected);
  }
}

TEST_CASE("a trace without events has a timeline") {
  test::TraceBuilder builder;
  const trace::Reader reader(builder.finish());
  const Activity activity = summarise_activity(reader, Calls(reader.catalog()), {});
  CHECK(activity.moments.size() >= 2);
  CHECK(activity.cells.empty());
}

}  // namespace heapscope::analysis
