#include "record/snapshot/snapshot.h"

#include <algorithm>
#include <thread>

#include "platform/x86_64/registers.h"
#include "process/proc_files.h"
#include "process/ptrace_permission.h"
#include "process/stopped_threads.h"
#include "record/core/process_memory.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

// A thread that is still inside a hook by then has left it by longjmp, or waits in a signal handler.
constexpr auto kLongestHook = std::chrono::seconds(2);

template <typename T>
bool read_value(process::Memory& memory, uint64_t address, T& value) {
  return memory.read(address, std::as_writable_bytes(std::span(&value, 1))) == sizeof value;
}

process::StoppedThread thread_from(const protocol::ThreadContext& context, process::Memory& memory) {
  constexpr uint64_t kLargestState = 16 << 10;
  process::StoppedThread thread = {0, "", context.stack_pointer, context.thread_pointer, {}, context.frame};
  if (context.vector_state == 0) return thread;
  std::vector<std::byte> state(std::min(context.vector_state_size, kLargestState));
  state.resize(memory.read(context.vector_state, state));
  thread.registers = platform::register_words(context.frame, state);
  return thread;
}

// One snapshot, from stopping the process to letting it go.
class Capture {
 public:
  Capture(TracedProcess& process, const SnapshotRequest* request)
      : process_(process), request_(request), tid_(process::running_thread_of(process.pid())), direct_(tid_) {
    if (request != nullptr) handed_over_.emplace(process, request->ring);
    uint64_t probe = 0;
    if (read_value(direct_, process.rings().header().own_regions, probe)) return;
    if (!handed_over_) refuse();
    memory_ = &*handed_over_;
  }

  void stop() {
    threads_ = stop_threads();
    process_.drain_past_gaps();
  }

  snapshot::StoppedProcess describe() {
    snapshot::StoppedProcess stopped = process_.describe();
    stopped.pid = tid_;
    stopped.memory = memory_;
    stopped.maps = memory_ == &direct_ ? process::read_proc_file(tid_, "maps") : handed_over_->maps();
    stopped.regions = with_own_regions(stopped.regions, *memory_, process_.rings().header());
    stopped.kernel_references = process::kernel_references_of(tid_);
    stopped.threads = threads_;
    for (process::StoppedThread& thread : stopped.threads) process_.identify(thread);
    return stopped;
  }

  // What was read of a dying process would show leaks that are not there.
  void let_go() {
    uint64_t probe = 0;
    if (!read_value(*memory_, process_.rings().header().own_regions, probe)) {
      throw Error("the process ended during the snapshot");
    }
    held_.reset();
  }

 private:
  [[noreturn]] void refuse() const {
    if (errno == ESRCH) throw Error("the process has ended");
    if (errno == ETIMEDOUT) throw Error("one of its threads is in a system call that cannot be interrupted");
    throw Error("{}. The snapshot at exit needs no ptrace", process::why_ptrace_is_refused(process_.pid()));
  }

  bool is_requester(const process::StoppedThread& thread) const {
    return request_ != nullptr && thread.thread_pointer == request_->context.thread_pointer;
  }

  bool is_inside_hook(const process::StoppedThread& thread) {
    const std::vector<uint64_t> flags = process_.ready_flags(thread.thread_pointer);
    return !is_requester(thread) && std::any_of(flags.begin(), flags.end(), [&](uint64_t address) {
      uint8_t ready = 1;
      return read_value(direct_, address, ready) && ready == 0;
    });
  }

  std::vector<process::StoppedThread> stop_threads() {
    std::vector<process::StoppedThread> threads;
    if (request_ == nullptr || process::threads_of(process_.pid()).size() > 1) {
      if (memory_ != &direct_ || !stop_at_safe_points(threads)) threads = stop_by_signal();
    }
    if (request_ != nullptr) {
      std::erase_if(threads, [&](const process::StoppedThread& thread) { return is_requester(thread); });
      threads.insert(threads.begin(), thread_from(request_->context, *memory_));
    }
    return threads;
  }

  // A thread inside realloc holds data that is in neither block, so each runs on until it is outside every hook.
  bool stop_at_safe_points(std::vector<process::StoppedThread>& threads) {
    held_.emplace(process_.pid(), [&] { process_.drain(); });
    const auto deadline = std::chrono::steady_clock::now() + kLongestHook;
    for (int round = 1; held_->stop_all(); ++round) {
      process_.drain();
      threads = held_->describe();
      std::vector<int> busy;
      for (const process::StoppedThread& thread : threads) {
        if (is_inside_hook(thread)) busy.push_back(thread.tid);
      }
      if ((busy.empty() && !process_.rings().is_held_up()) || std::chrono::steady_clock::now() > deadline) return true;
      // A busy thread may be waiting for a lock that one of the others holds.
      constexpr int kRoundsBetweenReleases = 64;
      for (const process::StoppedThread& thread : threads) {
        if (busy.empty() || round % kRoundsBetweenReleases == 0 ||
            std::count(busy.begin(), busy.end(), thread.tid) != 0) {
          held_->let_run(thread.tid);
        }
      }
      // On a loaded machine, a thread that is stopped again at once has not run at all.
      std::this_thread::sleep_for(std::chrono::microseconds(20 << std::min(round / 4, 6)));
    }
    const int error = errno;
    held_.reset();
    errno = error;
    return false;
  }

  // The program could see a signal's EINTR, so this is for the exit alone.
  std::vector<process::StoppedThread> stop_by_signal() {
    if (request_ == nullptr || !request_->at_exit()) refuse();
    const auto contexts = handed_over_->stop_other_threads();
    if (!contexts) throw Error("ptrace is not allowed, and a thread did not answer the signal to stop");
    std::vector<process::StoppedThread> threads;
    for (const protocol::ThreadContext& context : *contexts) threads.push_back(thread_from(context, *memory_));
    return threads;
  }

  TracedProcess& process_;
  const SnapshotRequest* request_;
  int tid_;
  DirectMemory direct_;
  std::optional<HandedOverMemory> handed_over_;
  process::Memory* memory_ = &direct_;
  std::optional<process::StoppedThreads> held_;
  std::vector<process::StoppedThread> threads_;
};

}  // namespace

void take_snapshot(Recording& recording, TracedProcess& process, std::string name, trace::SnapshotCause cause,
                   const SnapshotRequest* request, const std::function<void()>& reply) {
  if (recording.catalog.settings.sample_bytes != 0)
    throw Error("a snapshot needs every block; record without --sample");
  if (request == nullptr) recording.settle_names();  // most of that work need not hold the program up
  trace::SnapshotInfo info = {process.id(), std::move(name), cause, recording.now()};
  Capture capture(process, request);
  capture.stop();
  recording.writer.tick(recording.now());
  info.event_index = recording.writer.event_count();
  std::optional<ResidentReading> resident = process.resident().read_while_stopped(cause);
  snapshot::StoppedProcess stopped = capture.describe();
  recording.settle_names();
  recording.writer.flush();              // so that it is compressed meanwhile
  if (resident) resident->pages.wait();  // reading the process could change them

  trace::Snapshot snapshot = recording.inspector.inspect(std::move(stopped), [&] {
    capture.let_go();
    reply();
    info.pause = recording.now() - info.time;
  });
  snapshot.info = info;
  if (cause == trace::SnapshotCause::kPeak) return process.peaks().hold(std::move(snapshot));
  process.peaks().write_all();
  recording.writer.add_snapshot(std::move(snapshot));
  if (resident) process.resident().account_for(info, std::move(*resident));
}

}  // namespace heapscope::record
