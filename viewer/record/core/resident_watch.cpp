#include "record/core/resident_watch.h"

#include <algorithm>

#include "process/live_memory.h"
#include "process/memory_group.h"
#include "process/proc_files.h"
#include "record/core/traced_process.h"

namespace heapscope::record {
namespace {

constexpr uint64_t kSmallProcessBytes = 16 << 20;
constexpr trace::Time kShortLife = 50'000'000;

// An account does not add up if the process changed much while it was read, or ended.
bool adds_up(const trace::ResidentAccount& account) {
  uint64_t sum = 0;
  for (const trace::ResidentShare& share : account.shares) sum += share.bytes;
  return sum != 0 && sum >= account.resident_bytes - account.resident_bytes / 100;
}

bool has_mapped(const process::ResidentPages& pages, uint64_t address) {
  return std::any_of(pages.mappings().begin(), pages.mappings().end(),
                     [&](const process::KernelMapping& mapping) { return mapping.range.contains(address); });
}

// `for_each_block(visit)` calls `visit(address, size, slack, stack)`.
std::optional<trace::ResidentAccount> account_for(const trace::SnapshotInfo& moment, ResidentReading reading,
                                                  trace::Catalog& names, const auto& for_each_block) {
  trace::ResidentAccount account = {moment.process, moment.name, moment.time};
  account.calls = std::move(reading.calls);
  process::ResidentPages pages = reading.pages.get();
  snapshot::Accountant accountant(pages, reading.layout, names);
  for_each_block([&](uint64_t at, uint64_t size, uint64_t slack, auto) { accountant.add_block(at, size, slack); });
  for_each_block([&](auto... block) { accountant.weigh_block(block...); });
  accountant.finish(account);
  return adds_up(account) ? std::optional(account) : std::nullopt;
}

}  // namespace

std::optional<trace::ResidentAccount> make_account(const trace::SnapshotInfo& moment, ResidentReading reading,
                                                   std::span<const trace::Block> blocks, trace::Catalog& names) {
  return account_for(moment, std::move(reading), names, [&](auto visit) {
    for (const trace::Block& block : blocks) {
      if ((block.flags & (trace::kPoolBlock | trace::kThreadStack)) == 0)
        visit(block.address, block.size, block.slack, block.stack);
    }
  });
}

void ResidentWatch::count_call(const protocol::MemoryCall& call, trace::StackId stack) {
  static_assert(static_cast<int>(protocol::MemoryFunction::kMadvise) == static_cast<int>(trace::MemoryCall::kMadvise));
  if (call.function > protocol::MemoryFunction::kMadvise) return;
  const auto kind = static_cast<trace::MemoryCall>(call.function);
  trace::MemoryCalls& calls = calls_[{kind, stack}];
  calls = {kind, stack, calls.count + 1, calls.bytes + call.size};
}

ResidentReading ResidentWatch::reading_of(std::optional<process::ResidentPages> pages) const {
  constexpr size_t kMostCalls = 1024;
  const int tid = process::running_thread_of(process_.pid());
  ResidentReading reading;
  reading.pages =
      pages ? std::async(std::launch::deferred, [pages = std::move(*pages)]() mutable { return std::move(pages); })
            : std::async([tid] { return process::ResidentPages(tid); });

  reading.layout.uses_glibc_malloc = process_.uses_glibc_malloc();
  reading.layout.knows_every_block =
      !process_.heap().has_unknown_blocks() && recording_.catalog.settings.sample_bytes == 0;

  for (const auto& [key, calls] : calls_) reading.calls.push_back(calls);
  std::stable_sort(reading.calls.begin(), reading.calls.end(),
                   [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
  reading.calls.resize(std::min(reading.calls.size(), kMostCalls));
  return reading;
}

// The pages come first, so that the blocks and mappings that touched them are among the events.
std::optional<ResidentReading> ResidentWatch::read_while_running(process::ResidentPages pages) {
  process_.drain();
  // After an exec, the pages are another program's.
  if (!has_mapped(pages, process_.rings().header().own_regions)) return std::nullopt;
  ResidentReading reading = reading_of(std::move(pages));
  const int tid = process::running_thread_of(process_.pid());
  process::LiveMemory memory(tid, process_.rings().header().own_regions);
  snapshot::StoppedProcess outline = process_.outline(memory);
  outline.mappings = process::parse_mappings(process::read_proc_file(tid, "maps"));
  reading.layout.space = snapshot::divide_address_space(outline);
  return reading;
}

void ResidentWatch::account_aside(Recording& recording, const std::weak_ptr<TracedProcess>& handle, int tid) {
  const trace::Time start = recording.now();
  process::ResidentPages pages(tid);
  std::optional<ResidentReading> reading;
  trace::SnapshotInfo moment = {.name = "largest"};
  BlockCensus census;
  recording.calls.call([&] {
    const std::shared_ptr<TracedProcess> process = handle.lock();
    if (process) reading = process->resident().read_while_running(std::move(pages));
    if (!reading) return;
    moment.process = process->id();
    moment.time = recording.now();
    if (recording.catalog.settings.sample_bytes == 0) census = process->heap().take_census();
  });
  if (!reading) return;

  const std::vector<TrackedBlock> blocks = census.collect(recording.calls);
  CatalogMirror names;
  std::optional<trace::ResidentAccount> account =
      account_for(moment, std::move(*reading), names.catalog(), [&](auto visit) {
        for (const TrackedBlock& block : blocks) {
          const uint64_t size = census.size_of(block);
          visit(block.address(), size, protocol::slack_of(block.extent(), size), block.stack());
        }
      });
  timespec spent = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
  const trace::Time work = spent.tv_sec * 1'000'000'000 + spent.tv_nsec;
  recording.calls.call([&] {
    const std::shared_ptr<TracedProcess> process = handle.lock();
    if (account && (!process || account->resident_bytes > process->resident().largest_accounted_)) {
      if (process) process->resident().largest_accounted_ = account->resident_bytes;
      names.publish(recording.catalog);
      names.translate(*account);
      recording.peaks.hold(std::move(*account));
    }
    // A short spell of work takes little from the program, so it may come more often.
    constexpr trace::Time kHarmlessWork = 5'000'000, kWaitPerHarmlessWork = 30, kWaitPerWork = 150;
    const trace::Time harmless = std::min(work, kHarmlessWork);
    if (process)
      process->resident().next_account_ = start + kWaitPerHarmlessWork * harmless + kWaitPerWork * (work - harmless);
  });
}

// The libraries and the shared memory of a forked child are its parent's too, and would make every one of them large.
bool ResidentWatch::is_small() const {
  return (process_.heap().is_forked() ? size_.anonymous_bytes : size_.bytes) < kSmallProcessBytes;
}

void ResidentWatch::account_if_grown(trace::Time now) {
  if (is_small() || size_.bytes < largest_accounted_ + largest_accounted_ / 20 ||
      now < std::max(next_account_, recording_.catalog.processes[process_.id()].start + kShortLife) ||
      process_.exit_status()) {
    return;
  }
  // It lists every block, and must leave most of the room under a limit to the program.
  constexpr uint64_t kRoomPerBlock = 4 * sizeof(TrackedBlock), kRoomToStart = 16 << 20;
  constexpr trace::Time kWaitForRoom = 1'000'000'000;
  if (process::free_memory_of(getpid()) < kRoomToStart + process_.heap().most_blocks() * kRoomPerBlock) {
    next_account_ = now + kWaitForRoom;
    return;
  }
  recording_.workers.start_aside([&recording = recording_, handle = process_.handle(), pid = process_.pid()] {
    account_aside(recording, handle, process::running_thread_of(pid));
  });
}

void ResidentWatch::account_now(const std::string& name) {
  std::optional<ResidentReading> reading =
      read_while_running(process::ResidentPages(process::running_thread_of(process_.pid())));
  if (!reading) return;
  const trace::SnapshotInfo moment = {.process = process_.id(), .name = name, .time = recording_.now()};
  if (auto account = make_account(moment, std::move(*reading), {}, recording_.catalog)) {
    recording_.catalog.accounts.push_back(std::move(*account));
  }
}

std::optional<ResidentReading> ResidentWatch::read_for(trace::SnapshotCause cause,
                                                       std::optional<process::ResidentPages> pages) {
  const bool is_child = process_.pid() != recording_.catalog.processes.front().pid;
  if (cause == trace::SnapshotCause::kPeak || (trace::ends_process(cause) && is_child && is_small())) {
    return std::nullopt;
  }
  return reading_of(std::move(pages));
}

}  // namespace heapscope::record
