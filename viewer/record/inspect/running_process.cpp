#include "record/inspect/running_process.h"

#include <algorithm>
#include <thread>

#include "platform/native/registers.h"
#include "process/proc_files.h"
#include "process/ptrace_permission.h"
#include "record/core/public_arguments.h"
#include "record/events/loaded_modules.h"
#include "support/error.h"

namespace heapscope::record {

using namespace std::chrono_literals;

RunningProcess::RunningProcess(int pid, const Schedule& schedule, bool keeps_arguments,
                               std::function<bool(std::chrono::milliseconds)> sleep)
    : pid_(pid),
      schedule_(schedule),
      keeps_arguments_(keeps_arguments),
      sleep_(std::move(sleep)),
      threads_(std::in_place, pid, [] {}) {}

trace::Process RunningProcess::identity() {
  const int tid = process::running_thread_of(pid_);
  trace::Process identity = {.pid = pid_, .ending = trace::Ending::kDetached};
  identity.program = process::executable_of(tid);
  identity.arguments = process::arguments_of(tid);
  if (identity.program.empty()) throw Error("{}", process::why_ptrace_is_refused(pid_));
  if (!keeps_arguments_) {
    identity.arguments = public_arguments(std::move(identity.arguments), identity.program,
                                          [&](const std::string& path) { return exists_for(tid, path); });
  }
  return identity;
}

void RunningProcess::start_watching(Recording& recording) {
  watch_.emplace(recording.catalog, schedule_.thresholds,
                 [](int /*pid*/, uint64_t anonymous_bytes) { return anonymous_bytes / kUsualBlockBytes; });
  watch_->add(0, recording.now());
  std::ranges::move(watch_->poll(recording.now(), false).due, std::back_inserter(due_));
  if (const std::string reason = watch_->missing_limit(); !reason.empty()) throw Error("{}", reason);
  // A refusal should come now, and not after days of waiting.
  if (!schedule_.thresholds.empty() &&
      !(process::may_call_ptrace() && process::open_proc_file(process::running_thread_of(pid_), "mem")))
    throw Error("{}", process::why_ptrace_is_refused(pid_));
}

// Any other end leaves the last snapshot as the end of the inspection.
void RunningProcess::note_end(Recording& recording) {
  if (!watch_ || process::is_running(pid_)) return;
  recording.catalog.edit_process(0).ending = trace::Ending::kUnknown;
  watch_->remove(0, recording.now());
  if (!recording.catalog.processes[0].killed_for_memory)
    recording.catalog.edit_process(0).ending = trace::Ending::kDetached;
}

std::optional<MemoryWatch::DueSnapshot> RunningProcess::await_turn(Recording& recording) {
  if (!schedule_.interval && schedule_.thresholds.empty()) {
    if (captures_ != 0) return std::nullopt;
    return MemoryWatch::DueSnapshot{pid_, "inspect", trace::SnapshotCause::kRequest};
  }
  if (!watch_) start_watching(recording);
  const trace::Time end = schedule_.duration ? schedule_.duration->count() : UINT64_MAX;
  // Where snapshots take longer than their interval, the last one starts after the end.
  const bool has_timed = schedule_.interval && next_timed_ <= end;
  if (timed_captures_ != 0) next_timed_ = std::max(next_timed_, recording.now());
  while (due_.empty()) {
    const bool is_first_timed = has_timed && timed_captures_ == 0;
    const bool is_watching =
        schedule_.duration ? !schedule_.thresholds.empty() && recording.now() < end : !watch_->has_passed_all(0);
    if (!has_timed && !is_watching) return std::nullopt;
    poll_threads();
    const bool is_urgent = threads_->holds_any() || watch_->next_poll() < recording.now() + 5'000'000;
    if (!is_first_timed && !sleep_(is_urgent ? 1ms : 10ms)) return std::nullopt;
    if (!process::is_running(pid_)) return std::nullopt;
    const trace::Time now = recording.now();
    if (now >= watch_->next_poll())
      std::ranges::move(watch_->poll(now, !recording.workers.is_idle()).due, std::back_inserter(due_));
    if (due_.empty() && has_timed && now >= next_timed_) {
      next_timed_ += schedule_.interval->count();
      due_.push_back({pid_, fmt::format("inspect {}", ++timed_captures_), trace::SnapshotCause::kTimer});
    }
  }
  std::optional<MemoryWatch::DueSnapshot> due = std::move(due_.front());
  due_.pop_front();
  return due;
}

bool RunningProcess::capture_next(Recording& recording, Capture& capture) {
  const std::optional<MemoryWatch::DueSnapshot> due = await_turn(recording);
  if (!due && captures_ == 0) {
    note_end(recording);
    throw Error("{} before it reached a threshold", recording.catalog.processes[0].killed_for_memory
                                                        ? "it was killed for memory"
                                                    : process::is_running(pid_) ? "the watch ended"
                                                                                : "it ended");
  }
  if (!due) return false;
  ++captures_;
  capture.info.name = due->name;
  capture.info.cause = due->cause;
  try {
    stop_and_capture(recording, capture, !due->is_near_limit);
    name_parts(recording, capture);
  } catch (...) {
    process::poll_until([&] { return tend(capture, true); });
    throw;
  }
  return true;
}

void RunningProcess::stop_and_capture(Recording& recording, Capture& capture, bool may_copy) {
  const int tid = process::running_thread_of(pid_);
  std::optional<process::ResidentPages> pages;
  if (may_copy) pages.emplace(tid);
  const process::ResidentSize size = process::resident_size_of(pid_);
  // The number of blocks is not known yet. This is enough for a heap of small ones.
  const std::optional<process::FrozenCopy::Plan> plan =
      pages ? process::FrozenCopy::plan(tid, *pages, false, size.anonymous_bytes) : std::nullopt;
  if (plan) threads_->gadgets();  // the search for them need not be part of the pause

  capture.info.time = recording.now();
  holds_process_ = true;
  if (!threads_->stop_all() || threads_->threads().empty()) {
    const bool is_stuck = errno == ETIMEDOUT;
    if (!process::is_running(pid_)) throw Error("the process has ended");
    if (is_stuck) throw Error("one of its threads is in a system call that cannot be interrupted");
    throw Error("{}", process::why_ptrace_is_refused(pid_));
  }
  snapshot::StoppedProcess& image = capture.process;
  image.pid = tid;
  for (const process::HeldThread* thread : threads_->threads()) image.threads.push_back(thread->describe());
  image.mappings = process::parse_mappings(process::read_proc_file(tid, "maps"));
  image.kernel_references = process::kernel_references_of(tid);
  capture.own_memory = std::make_unique<process::LiveMemory>(
      tid, image.threads.front().stack_pointer + platform::kRedZone, process::LiveMemory::Pages::kSharedSinceFork);
  if (plan) capture.copy = process::FrozenCopy::make(*threads_, *plan, image.mappings, *capture.own_memory);
  image.memory = capture.own_memory.get();
  if (capture.copy) {
    image.memory = capture.copy.get();
    holds_process_ = false;
    threads_->release_all();
    capture.info.pause = recording.now() - capture.info.time;
  }

  if (!pages) pages.emplace(tid);
  capture.resident_bytes = size.bytes;
  recording.catalog.resident.push_back({0, capture.info.time, size.bytes});
  capture.resident.emplace().pages =
      std::async(std::launch::deferred, [pages = std::move(*pages)]() mutable { return std::move(pages); });
}

void RunningProcess::name_parts(Recording& recording, Capture& capture) {
  snapshot::StoppedProcess& image = capture.process;
  const std::vector<MappedModule> mapped = find_mapped_modules(image, process::executable_of(image.pid));
  if (mapped.empty()) throw Error("it is no 64-bit program, or has ended");
  capture.mapped_address = mapped.front().header;
  LoadedModules modules(recording.modules, image.pid);
  for (size_t index = 0; index < mapped.size(); ++index) {
    const auto role = index == 0 ? protocol::ModuleRole::kProgram : protocol::ModuleRole::kLibrary;
    modules.load({index, 0, mapped[index].bias, mapped[index].dynamic_section, role}, mapped[index].path);
  }
  modules.describe(image);
  for (const std::string& note : modules.take_notes()) recording.catalog.add_note(0, note);

  const trace::Process& identity = recording.catalog.processes.front();
  PublicThreadNames names(pid_, identity.program, identity.arguments, keeps_arguments_);
  for (process::StoppedThread& thread : image.threads) {
    thread.name = names.publish(process::task_name(pid_, thread.tid), thread.tid == pid_);
  }
}

void RunningProcess::poll_threads() {
  if (threads_->holds_any() && threads_->poll() && !holds_process_) threads_->release_all();
}

bool RunningProcess::tend(Capture& capture, bool has_read_memory) {
  poll_threads();
  if (capture.copy) capture.copy->kill_if_memory_is_low();
  if (!has_read_memory) return false;
  if (capture.copy) (dead_copy_ = std::move(capture.copy))->kill();
  if (dead_copy_ && !dead_copy_->has_ended()) return false;
  if (!std::exchange(holds_process_, false) && !dead_copy_) return true;
  try {
    // If every thread is in a wait that should not start anew, one has to.
    if (dead_copy_ && !dead_copy_->reap(*threads_)) {
      for (process::HeldThread* thread : threads_->threads()) thread->interrupt();
      if (threads_->stop_all()) dead_copy_->reap(*threads_);
    }
  } catch (const Error&) {
    // The process has ended, and its child is another's to reap.
  }
  dead_copy_.reset();
  threads_->release_all();
  return true;
}

bool RunningProcess::let_go() {
  poll_threads();
  if (std::ranges::any_of(threads_->threads(), &process::HeldThread::is_transferring)) return true;
  threads_.reset();
  return false;
}

void RunningProcess::await_transfers() {
  while (let_go()) std::this_thread::sleep_for(1ms);
}

}  // namespace heapscope::record
