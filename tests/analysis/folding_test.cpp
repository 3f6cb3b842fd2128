// The same history is written twice, once into a bounded trace. Both must give the same answers.
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <tuple>

#include "analysis/events/allocations.h"
#include "analysis/replay/generations.h"
#include "analysis/replay/totals.h"
#include "analysis/timeline/activity.h"
#include "support/catch.h"
#include "support/error.h"
#include "support/trace_builder.h"
#include "trace/codec/event_decoder.h"
#include "trace/digest.h"

namespace heapscope::analysis {
namespace {

constexpr uint64_t kSmallKeep = 300'000;

// A server whose threads and children come and go, and whose heap swells and shrinks.
class LongRun {
 public:
  LongRun(uint64_t seed, uint64_t keep, uint64_t sample_bytes) : builder(keep), random_(seed) {
    builder.catalog.settings.sample_bytes = sample_bytes;
    for (const char* name : {"Orchard", "Keeper", "Lantern"}) builder.catalog.intern_type("C", name);
    for (int site = 0; site < 8; ++site) stacks_.push_back(builder.stack({"site" + std::to_string(site), "main"}));
    builder.allocate(builder.stack({"early", "main"}), 777);
    for (int round = 0; round < 900; ++round) {
      const size_t wanted = below(60) == 0 ? 400 + below(400) : below(200);
      for (int step = 0; step < 300; ++step) below(2 * wanted + 1) < live_.size() ? free_one() : allocate_one();
      builder.tick(now_ += 1000 + below(100'000));
      rare_step();
    }
    builder.catalog.stack_types.push_back({stacks_[0], 1});
    builder.finish();
  }

  test::TraceBuilder builder;

 private:
  struct Live {
    trace::BlockNumber number;
    trace::ProcessId process;
  };

  uint64_t below(uint64_t limit) { return random_() % limit; }

  void allocate_one() {
    const trace::ThreadId thread = threads_[below(threads_.size())];
    const trace::BlockNumber block = builder.allocate(stacks_[below(stacks_.size())], 1 + below(5000), thread);
    live_.push_back({block, builder.catalog.threads[thread].process});
    if (below(10) == 0) builder.writer.name(live_[below(live_.size())].number, 1 + below(3));
  }

  void free_one() {
    const size_t at = below(2) == 0 ? live_.size() - 1 : below(live_.size());
    builder.writer.free(first_thread_[live_[at].process], live_[at].number, builder.forget(live_[at].number));
    live_[at] = live_.back();
    live_.pop_back();
  }

  void rare_step() {
    const uint64_t choice = below(40);
    if (choice < 6) builder.mark("mark" + std::to_string(now_));
    if (choice == 6) snapshot();
    if (threads_.size() > 3) end_thread(1 + below(threads_.size() - 1));
    const trace::ProcessId process = below(3) == 0 ? 0 : builder.add_process("child");
    threads_.push_back(builder.add_thread(process));
    first_thread_.try_emplace(process, threads_.back());
  }

  void end_thread(size_t at) {
    const trace::ProcessId process = builder.catalog.threads[threads_[at]].process;
    builder.catalog.edit_thread(threads_[at]).end = now_ + 1;
    threads_.erase(threads_.begin() + at);
    if (process == 0) return;
    builder.catalog.edit_process(process).end = now_ + 1;
    builder.catalog.edit_process(process).ending = trace::Ending::kExited;
    builder.writer.end_process(process);
    std::erase_if(live_, [&](const Live& block) { return block.process == process; });
  }

  void snapshot() {
    trace::Snapshot snapshot{
        .info = {.name = "snapshot" + std::to_string(now_), .cause = trace::SnapshotCause::kTimer}};
    for (const Live& block : live_) {
      const auto type = static_cast<trace::TypeId>(block.number % 4);
      if (block.process == 0) snapshot.blocks.push_back({64 * snapshot.blocks.size(), 8, block.number, 0, 0, type});
    }
    builder.add_snapshot(std::move(snapshot));
  }

  std::mt19937_64 random_;
  std::vector<trace::StackId> stacks_;
  std::vector<trace::ThreadId> threads_ = {0};
  std::map<trace::ProcessId, trace::ThreadId> first_thread_ = {{0, 0}};
  std::vector<Live> live_;
  trace::Time now_ = 0;
};

auto sums_by(const trace::Reader& reader, const Scope& scope, GroupBy by) {
  std::map<uint64_t, std::array<Amount, 3>> sums;
  for (const Group& group : group_allocations(reader, Calls(reader.catalog()), scope, by))
    sums[group.key] = {group.allocated, group.persistent, group.live};
  return sums;
}

void check_same_range(const trace::Reader& folded, const trace::Reader& whole, const Scope& scope) {
  CAPTURE(scope.from.event_index, scope.to.event_index);
  for (const GroupBy by : {GroupBy::kStack, GroupBy::kType})
    CHECK(sums_by(folded, scope, by) == sums_by(whole, scope, by));
  const RangeTotals one = totals(folded, scope), other = totals(whole, scope);
  CHECK(std::tie(one.allocated, one.persistent, one.peak_bytes) ==
        std::tie(other.allocated, other.persistent, other.peak_bytes));
}

auto surviving_blocks(const trace::Reader& reader) {
  trace::EventDecoder decoder = reader.start_replay();
  reader.replay(decoder, UINT64_MAX, [](auto, auto) { return true; });
  std::vector<std::tuple<trace::BlockNumber, uint64_t, trace::Time, trace::StackId, trace::TypeId>> blocks;
  decoder.live_blocks().for_each([&](trace::BlockNumber number, const trace::LiveBlock& block) {
    if (block.process == 0) blocks.emplace_back(number, block.size, block.born, block.stack, block.type);
  });
  return blocks;
}

void check_timeline(const trace::Reader& folded, const trace::Reader& whole) {
  const Activity activity = summarise_activity(folded, Calls(folded.catalog()), {});
  REQUIRE(activity.moments.size() > 10);
  uint64_t highest = 0;
  for (Slice moment = 0; moment < std::ssize(activity.moments); ++moment) {
    Amount live;
    for (const Cell& cell : activity.cells) live += cell.born < moment && cell.until >= moment ? cell.amount : Amount{};
    highest = std::max(highest, live.bytes);
    if (moment % 40 != 5) continue;
    const Scope until{.to = {.event_index = activity.moments[moment].event_index}};
    CHECK(live == sum(group_allocations(whole, Calls(whole.catalog()), until, GroupBy::kType)).live);
  }
  CHECK(highest == totals(whole).peak_bytes);
}

}  // namespace

TEST_CASE("a bounded trace answers as the whole one does") {
  const uint64_t seed = GENERATE(1, 2, 3);
  const uint64_t sample_bytes = seed == 3 ? 2000 : 0;
  CAPTURE(seed);
  const LongRun bounded(seed, kSmallKeep, sample_bytes), unbounded(seed, 0, sample_bytes);
  const trace::Reader folded(bounded.builder.path), whole(unbounded.builder.path);
  CAPTURE(folded.incomplete_reason());
  REQUIRE(folded.incomplete_reason().empty());
  REQUIRE(folded.kept_from().event_index > whole.totals().events / 2);
  CHECK(std::filesystem::file_size(bounded.builder.path) < kSmallKeep);

  CHECK(surviving_blocks(folded) == surviving_blocks(whole));
  check_same_range(folded, whole, {});
  check_same_range(folded, whole, {.to = totals(folded).peak});
  CHECK(totals(folded).peak == totals(whole).peak);
  check_timeline(folded, whole);

  const std::vector<Generation> kept = generations(folded, {});
  REQUIRE(kept.size() > 3);
  for (const size_t index : {size_t{1}, kept.size() / 2, kept.size() - 2}) {
    check_same_range(
        folded, whole,
        {.from = {.event_index = kept[index].from.event_index}, .to = {.event_index = kept[index].to.event_index}});
    CHECK(kept[index].total.born == totals(whole, {.from = {.event_index = kept[index].from.event_index},
                                                   .to = {.event_index = kept[index].to.event_index}})
                                        .allocated);
  }

  uint64_t processes = 0;
  for (const trace::Process& process : folded.catalog().processes) processes += std::max<uint64_t>(process.merged, 1);
  CHECK(processes == whole.catalog().processes.size());
  CHECK(folded.catalog().processes.size() < processes);
  CHECK(folded.catalog().threads.size() < whole.catalog().threads.size());
  CHECK(folded.snapshots().front().name == whole.snapshots().front().name);
  const auto most_bytes = [](const trace::Reader& reader) {
    uint64_t most = 0;
    for (size_t index = 0; index < reader.snapshots().size(); ++index)
      most = std::max(most, reader.snapshot_size(index).bytes);
    return most;
  };
  CHECK(most_bytes(folded) == most_bytes(whole));
  CHECK_THROWS_AS(totals(folded, {.from = {.time = 12'345}}), Error);
}

TEST_CASE("the digest of a trace that grows a few bytes at a time answers as the trace does") {
  const LongRun run(4, 0, 0);
  const std::string bytes = test::read_file(run.builder.path), path = run.builder.scratch / "growing";
  size_t size = bytes.size() / 5;
  test::write_file(path, bytes.substr(0, size));
  trace::Reader reader(path);
  trace::Digest digest(20'000);
  std::mt19937_64 random(4);
  while (size < bytes.size()) {
    const std::string more = bytes.substr(size, random() % (bytes.size() / 8));
    size += more.size();
    std::ofstream(path, std::ios::app) << more;
    reader.update();
    const trace::Reader& digested = digest.catch_up_with(reader);
    CHECK(digested.kept_events() <= 20'000);
    CHECK(digested.catalog().threads.size() == reader.catalog().threads.size());
    CHECK(sums_by(digested, {}, GroupBy::kThread) == sums_by(reader, {}, GroupBy::kThread));
  }
  CHECK(reader.incomplete_reason().empty());
  CHECK(reader.catalog().marks.size() == trace::Reader(path).catalog().marks.size());
  check_same_range(digest.catch_up_with(reader), reader, {});
}

TEST_CASE("a trace whose live blocks outgrow its bound ends whole, and says why") {
  test::TraceBuilder builder(kSmallKeep);
  const trace::StackId stack = builder.stack({"hoard"});
  std::mt19937_64 random(1);
  for (trace::Time time = 1; time < 2000; ++time) {
    for (int block = 0; block < 100; ++block) builder.allocate(stack, random() % 1'000'000);
    builder.tick(1000 * time);
  }
  const trace::Reader reader(builder.finish());
  CHECK(std::filesystem::file_size(builder.path) < kSmallKeep);
  CHECK(reader.incomplete_reason().find("the live blocks and their stacks alone") != std::string::npos);
  CHECK(builder.writer.failure() == reader.incomplete_reason());
  CHECK(surviving_blocks(reader).size() == reader.totals().allocations);
  CHECK(reader.totals().allocations > 50'000);
}

}  // namespace heapscope::analysis
