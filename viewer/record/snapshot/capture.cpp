#include "record/snapshot/capture.h"

#include <algorithm>
#include <thread>

#include "platform/native/registers.h"
#include "process/proc_files.h"
#include "process/ptrace_permission.h"
#include "record/snapshot/handed_over_memory.h"
#include "support/error.h"
#include "support/futex.h"

namespace heapscope::record {
namespace {

using process::LiveMemory;
using process::StoppedThread;

// A thread that is still inside a hook by then has left it by longjmp, or waits in a signal handler.
constexpr auto kLongestHook = std::chrono::seconds(2);

// Up to this many, a forked child's snapshot at exit has all the blocks that it inherited.
constexpr size_t kFewInheritedBlocks = 256;

// While it lives, a thread that is about to enter a hook pauses first.
class ClosedGate {
 public:
  explicit ClosedGate(TracedProcess& process) : gate_(process.rings().header().gate) { gate_ = protocol::kGateClosed; }
  ~ClosedGate() {
    gate_ = 0;
    futex_wake(gate_);
  }
  ClosedGate(const ClosedGate&) = delete;

 private:
  std::atomic<uint32_t>& gate_;
};

// Brings every thread of a process to a halt outside the library's hooks.
class SafePoints {
 public:
  SafePoints(TracedProcess& process, process::StoppedThreads& held, process::Memory& memory)
      : process_(process), held_(held), memory_(memory) {}

  // A thread inside realloc holds data that is in neither block, so each runs on until it is outside every hook.
  // Returns false, with errno, if ptrace cannot stop them.
  bool reach() {
    const auto deadline = std::chrono::steady_clock::now() + kLongestHook;
    const ClosedGate gate(process_);
    for (int round = 1; held_.stop_all(); ++round) {
      process_.drain();
      std::vector<int> busy;
      for (const process::HeldThread* thread : held_.threads()) {
        if (is_inside_hook(platform::thread_pointer(thread->registers()))) busy.push_back(thread->tid());
      }
      if ((busy.empty() && !process_.rings().is_held_up()) || std::chrono::steady_clock::now() > deadline) return true;
      // A busy thread may be waiting for a lock that one of the others holds.
      constexpr int kRoundsBetweenReleases = 64;
      for (const process::HeldThread* thread : held_.threads()) {
        if (busy.empty() || round % kRoundsBetweenReleases == 0 || std::ranges::count(busy, thread->tid()) != 0) {
          held_.let_run(thread->tid());
        }
      }
      // On a loaded machine, a thread that is stopped again at once has not run at all.
      std::this_thread::sleep_for(std::chrono::microseconds(20 << std::min(round / 4, 6)));
      held_.while_waiting()();
    }
    return false;
  }

 private:
  // A thread that waits for a snapshot is inside a hook too, but between two events.
  bool is_inside_hook(uint64_t thread_pointer) {
    if (process_.request() && process_.request()->context.thread_pointer == thread_pointer) return false;
    return std::ranges::any_of(process_.ready_flags(thread_pointer),
                               [&](uint64_t address) { return memory_.read_value<uint8_t>(address) == 0; });
  }

  TracedProcess& process_;
  process::StoppedThreads& held_;
  process::Memory& memory_;
};

class Capturer {
 public:
  Capturer(Recording& recording, TracedProcess& process, process::StoppedThreads& held, Capture& capture)
      : recording_(recording), process_(process), held_(held), capture_(capture) {
    // A fork of an attached process knows every block that could be its own leak.
    capture.walks_heap = recording.catalog.settings.sample_bytes != 0 ||
                         (recording.catalog.processes[process.id()].attached && !process.heap().is_forked());
    capture.mapped_address = process.rings().header().own_regions;
    const auto pages = process.heap().is_forked() ? LiveMemory::Pages::kSharedSinceFork : LiveMemory::Pages::kOwn;
    capture.own_memory = std::make_unique<LiveMemory>(tid_, capture.mapped_address, pages);
    if (memory().read_value<uint64_t>(capture.mapped_address)) return;
    if (!process.request()) refuse();
    capture.own_memory = std::make_unique<HandedOverMemory>(process, recording.calls, tid_);
    is_handed_over_ = true;
  }

  void run(std::optional<process::ResidentPages> pages) {
    const std::optional<process::FrozenCopy::Plan> plan = pages ? plan_copy(*pages) : std::nullopt;
    capture_.info.time = recording_.now();
    std::vector<StoppedThread> threads = stop_threads(plan.has_value());
    process_.drain_past_gaps();
    recording_.writer.tick(recording_.now());
    capture_.info.event_index = recording_.writer.event_count();
    describe(std::move(threads));
    capture_.resident_bytes = process_.resident().resident_bytes();
    const std::optional<std::vector<Range>> written = pages_written_since_fork();
    capture_.process.is_exiting_fork = written.has_value();
    capture_.census = process_.heap().take_census(written);
    if (!written) capture_.resident = process_.resident().read_for(capture_.info.cause, std::move(pages));
    // A program that is about to call exec would be left with the copy as its child.
    if (plan && is_held_ && !process_.is_calling_exec()) freeze(*plan);
  }

 private:
  LiveMemory& memory() { return *capture_.own_memory; }
  bool at_exit() const { return trace::ends_process(capture_.info.cause); }
  bool at_crash() const { return capture_.info.cause == trace::SnapshotCause::kCrash; }

  [[noreturn]] void refuse() const {
    const int error = errno;
    if (!process::is_running(process_.pid())) throw Error("the process has ended");
    if (error == ETIMEDOUT) throw Error("one of its threads is in a system call that cannot be interrupted");
    throw Error("{}. The snapshot at exit needs no ptrace", process::why_ptrace_is_refused(process_.pid()));
  }

  std::optional<process::FrozenCopy::Plan> plan_copy(const process::ResidentPages& pages) {
    if (is_handed_over_) return std::nullopt;
    // What we started, or were started by, has had our filters from then on.
    const bool shares_our_filters = !recording_.catalog.processes[process_.id()].attached;
    const uint64_t for_walk = capture_.walks_heap ? process_.resident().resident_bytes() : 0;
    return process::FrozenCopy::plan(
        tid_, pages, shares_our_filters,
        std::max<uint64_t>(for_walk, process_.heap().most_blocks() * snapshot::kInspectionBytesPerBlock));
  }

  std::vector<StoppedThread> stop_threads(bool wants_copy) {
    const bool is_alone = process_.request() && process::threads_of(process_.pid()).size() == 1;
    is_held_ = (!is_alone || wants_copy) && !is_handed_over_ &&
               (at_crash() ? held_.stop_all() : SafePoints(process_, held_, memory()).reach());
    std::vector<StoppedThread> threads;
    if (is_held_) {
      for (const process::HeldThread* thread : held_.threads()) threads.push_back(thread->describe());
    } else if (!is_alone) {
      threads = stop_by_signal();
    }
    if (const std::optional<SnapshotRequest>& request = process_.request()) {
      const auto requester =
          std::ranges::find(threads, request->context.thread_pointer, &StoppedThread::thread_pointer);
      if (requester != threads.end()) {
        capture_.requester = requester->tid;
        threads.erase(requester);
      }
      threads.insert(threads.begin(), thread_from(request->context));
    }
    return threads;
  }

  // The program could see a signal's EINTR, so this is for the exit alone.
  std::vector<StoppedThread> stop_by_signal() {
    if (!at_exit()) refuse();
    held_.release_all();
    const ClosedGate gate(process_);
    const auto contexts = HandedOverMemory(process_, recording_.calls, tid_).stop_other_threads();
    if (!contexts) throw Error("ptrace is not allowed, and a thread did not answer the signal to stop");
    std::vector<StoppedThread> threads;
    for (const protocol::ThreadContext& context : *contexts) threads.push_back(thread_from(context));
    return threads;
  }

  StoppedThread thread_from(const protocol::ThreadContext& context) {
    constexpr uint64_t kLargestState = 16 << 10;
    StoppedThread thread = {0, "", context.stack_pointer, context.thread_pointer, {}, context.frame};
    if (context.vector_state == 0) return thread;
    std::vector<std::byte> state(std::min(context.vector_state_size, kLargestState));
    state.resize(memory().read(context.vector_state, state));
    thread.registers = platform::register_words(context.frame, state);
    return thread;
  }

  void describe(std::vector<StoppedThread> threads) {
    snapshot::StoppedProcess& stopped = capture_.process = process_.describe(memory());
    stopped.pid = tid_;
    stopped.memory = &memory();
    stopped.mappings = process::parse_mappings(is_handed_over_ ? static_cast<HandedOverMemory&>(memory()).maps()
                                                               : process::read_proc_file(tid_, "maps"));
    stopped.kernel_references = process::kernel_references_of(tid_);
    stopped.threads = std::move(threads);
    for (StoppedThread& thread : stopped.threads) process_.identify(thread);
    if (at_crash()) stopped.has_unknown_blocks |= is_any_inside_hook(stopped.threads);
  }

  // After a crash no thread may run on to a safe point, and the crashed one may hold the allocator's lock forever. A
  // block that is being moved is then in no table, so the allocator's memory has to count as a root.
  bool is_any_inside_hook(std::span<const StoppedThread> threads) {
    constexpr size_t kHookOfRequest = 1;
    size_t hooks = 0;
    for (const StoppedThread& thread : threads) {
      hooks += std::ranges::count_if(process_.ready_flags(thread.thread_pointer),
                                     [&](uint64_t address) { return memory().read_value<uint8_t>(address) == 0; });
    }
    return hooks > kHookOfRequest;
  }

  // A forked child can point at its own blocks only from the pages that it wrote, and the blocks that it inherited are
  // never its leaks. So the verdict at its exit needs no others, however large its parent is.
  std::optional<std::vector<Range>> pages_written_since_fork() {
    const TrackedBlocks& blocks = process_.heap().blocks();
    const bool is_mostly_inherited = blocks.blocks_of_parent() > std::max(kFewInheritedBlocks, blocks.own().size());
    if (!at_exit() || at_crash() || !is_mostly_inherited || process_.has_forked() ||
        !process::children_of(process_.pid()).empty()) {
      return std::nullopt;
    }
    return memory().ignore_inherited_pages(capture_.process.mappings);
  }

  void freeze(const process::FrozenCopy::Plan& plan) {
    RangeSet rings;
    for (const snapshot::Region& region : capture_.process.regions) {
      if (region.owner == snapshot::RegionOwner::kTracer) rings.add({region.begin, region.end});
    }
    std::vector<process::Mapping> mappings = capture_.process.mappings;
    std::erase_if(mappings, [&](const process::Mapping& mapping) {
      return rings.contains(mapping.range.begin) || mapping.name.starts_with("/memfd:heapscope");
    });
    capture_.copy = process::FrozenCopy::make(held_, plan, mappings, memory());
    if (capture_.copy) capture_.process.memory = capture_.copy.get();
  }

  Recording& recording_;
  TracedProcess& process_;
  process::StoppedThreads& held_;
  Capture& capture_;
  const int tid_ = process::running_thread_of(process_.pid());
  bool is_handed_over_ = false;
  bool is_held_ = false;  // by ptrace
};

}  // namespace

void capture_process(Recording& recording, TracedProcess& process, process::StoppedThreads& threads,
                     std::optional<process::ResidentPages> pages, Capture& capture) {
  Capturer(recording, process, threads, capture).run(std::move(pages));
}

}  // namespace heapscope::record
