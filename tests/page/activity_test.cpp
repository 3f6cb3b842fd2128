#include "analysis/activity/activity.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "analysis/allocations.h"
#include "analysis/totals.h"
#include "support/catch.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {
namespace {

// Two processes, of which one ends early, with many stacks and lifetimes of every length.
std::string random_activity(test::TraceBuilder& builder, unsigned seed) {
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
  for (int step = 0; step < 4000; ++step) {
    if (step == 2500) builder.writer.end_process(child);
    if (step % 1500 == 700) builder.mark("mark");
    if (step % 10 == 0) builder.tick(now += 1000 + random() % 50'000);
    const unsigned thread = random() % (step < 2500 ? 3 : 2);
    std::vector<trace::BlockNumber>& blocks = live[thread];
    if (blocks.empty() || random() % 100 < 53) {
      blocks.push_back(builder.allocate(stacks[random() % stacks.size()], 1 + random() % 5000, threads[thread]));
      continue;
    }
    std::swap(blocks[random() % blocks.size()], blocks.back());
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

}  // namespace

TEST_CASE("sums of cells equal a replay of any range, however much was merged") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  const auto [site_limit, cell_limit] =
      GENERATE(std::pair(20'000, 400'000), std::pair(60, 400'000), std::pair(2000, 1900));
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

TEST_CASE("a stretch of the timeline starts with the older blocks, and has the pinned moments") {
  test::TraceBuilder builder;
  const trace::Reader reader(random_activity(builder, 4));
  const Calls calls(reader.catalog());
  const trace::Time third = reader.duration() / 3;
  const Scope scope{.from = {.time = third}, .to = {.time = 2 * third}};
  const Activity activity = summarise_activity(reader, calls, {.scope = scope, .pinned = {third + 12'345}});

  CHECK(live_at(activity, 0) == totals(reader, {.to = scope.from}).persistent.bytes);
  CHECK(std::count_if(activity.moments.begin(), activity.moments.end(),
                      [&](auto& at) { return at.time == third + 12'345; }) == 1);
  check_range(reader, calls, activity, 0, static_cast<Slice>(activity.moments.size() - 1));
}

TEST_CASE("a trace without events has a timeline") {
  test::TraceBuilder builder;
  const trace::Reader reader(builder.finish());
  const Activity activity = summarise_activity(reader, Calls(reader.catalog()), {});
  CHECK(activity.moments.size() >= 2);
  CHECK(activity.cells.empty());
}

}  // namespace heapscope::analysis
