#include "record/core/resident_watch.h"

#include <algorithm>

#include "process/proc_files.h"
#include "record/core/process_memory.h"
#include "record/core/traced_process.h"

namespace heapscope::record {
namespace {

constexpr uint64_t kSmallProcessBytes = 16 << 20;
constexpr trace::Time kShortLife = 50'000'000;

// It does not if the process changed much while it was read, or ended.
bool adds_up(const trace::ResidentAccount& account) {
  uint64_t sum = 0;
  for (const trace::ResidentShare& share : account.shares) sum += share.bytes;
  return sum != 0 && sum >= account.resident_bytes - account.resident_bytes / 100;
}

bool has_mapped(const process::ResidentPages& pages, uint64_t address) {
  return std::any_of(pages.mappings().begin(), pages.mappings().end(),
                     [&](const process::KernelMapping& mapping) { return mapping.range.contains(address); });
}

}  // namespace

void ResidentWatch::count_call(const protocol::MemoryCall& call, trace::StackId stack) {
  static_assert(static_cast<int>(protocol::MemoryFunction::kMadvise) == static_cast<int>(trace::MemoryCall::kMadvise));
  if (call.function > protocol::MemoryFunction::kMadvise) return;
  const auto kind = static_cast<trace::MemoryCall>(call.function);
  trace::MemoryCalls& calls = calls_[{kind, stack}];
  calls = {kind, stack, calls.count + 1, calls.bytes + call.size};
}

snapshot::MemoryLayout ResidentWatch::layout() const {
  const snapshot::StoppedProcess outline = process_.outline();
  DirectMemory memory(process::running_thread_of(process_.pid()));
  return {with_own_regions(outline.regions, memory, process_.rings().header()), outline.modules,
          process_.other_thread_pointers(), recording_.catalog.processes[process_.id()].allocator == "glibc",
          !outline.has_unknown_blocks && recording_.catalog.settings.sample_bytes == 0};
}

std::optional<trace::ResidentAccount> ResidentWatch::account(const std::string& name, trace::Time time,
                                                             process::ResidentPages& pages,
                                                             const snapshot::MemoryLayout& known) {
  constexpr size_t kMostCalls = 1024;
  trace::ResidentAccount account = {process_.id(), name, time};
  for (const auto& [key, calls] : calls_) account.calls.push_back(calls);
  std::stable_sort(account.calls.begin(), account.calls.end(),
                   [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
  account.calls.resize(std::min(account.calls.size(), kMostCalls));

  snapshot::Accountant accountant(pages, known, recording_.catalog);
  if (recording_.catalog.settings.sample_bytes == 0) {
    const auto for_each_block = [&](auto visit) {
      process_.live_blocks().for_each([&](const TrackedBlock& block) {
        const uint64_t size = recording_.size_of(block);
        visit(block.address(), size, protocol::slack_of(block.extent, size), block.stack);
      });
    };
    for_each_block([&](uint64_t at, uint64_t size, uint64_t slack, auto) { accountant.add_block(at, size, slack); });
    for_each_block([&](auto... block) { accountant.weigh_block(block...); });
  }
  accountant.finish(account);
  return adds_up(account) ? std::optional(account) : std::nullopt;
}

// The pages come first, so that the blocks and mappings that touched them are among the events.
std::optional<trace::ResidentAccount> ResidentWatch::account_while_running(const std::string& name) {
  process::ResidentPages pages(process::running_thread_of(process_.pid()));
  process_.drain();
  // After an exec, the pages are another program's.
  if (!has_mapped(pages, process_.rings().header().own_regions)) return std::nullopt;
  return account(name, recording_.now(), pages, layout());
}

void ResidentWatch::account_if_grown(trace::Time now) {
  if (resident_bytes_ < std::max(kSmallProcessBytes, largest_accounted_ + largest_accounted_ / 20) ||
      now < std::max(next_account_, recording_.catalog.processes[process_.id()].start + kShortLife) ||
      process_.exit_status()) {
    return;
  }
  const trace::Time start = recording_.now();
  if (std::optional<trace::ResidentAccount> account = account_while_running("largest")) {
    if (account->resident_bytes > largest_accounted_) process_.peaks().hold(*account);
    largest_accounted_ = std::max(largest_accounted_, account->resident_bytes);
  }
  // The rings fill meanwhile. A short spell of work never holds the program up, so it may come more often.
  constexpr trace::Time kHarmlessWork = 5'000'000;
  const trace::Time work = recording_.now() - start;
  next_account_ = start + 15 * std::min(work, kHarmlessWork) + 150 * (work - std::min(work, kHarmlessWork));
}

void ResidentWatch::account_now(const std::string& name) {
  if (auto account = account_while_running(name)) recording_.catalog.accounts.push_back(std::move(*account));
}

std::optional<ResidentReading> ResidentWatch::read_while_stopped(trace::SnapshotCause cause) {
  const bool is_child = process_.pid() != recording_.catalog.processes.front().pid;
  if (cause == trace::SnapshotCause::kPeak ||
      (cause == trace::SnapshotCause::kExit && is_child && resident_bytes_ < kSmallProcessBytes)) {
    return std::nullopt;
  }
  return ResidentReading{
      std::async([tid = process::running_thread_of(process_.pid())] { return process::ResidentPages(tid); }), layout()};
}

void ResidentWatch::account_for(const trace::SnapshotInfo& snapshot, ResidentReading reading) {
  process::ResidentPages pages = reading.pages.get();
  if (auto made = account(snapshot.name, snapshot.time, pages, reading.layout)) {
    recording_.catalog.accounts.push_back(std::move(*made));
  }
}

}  // namespace heapscope::record
