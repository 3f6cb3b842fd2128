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

bool RunningProcess::await_turn(Recording& recording) {
  if (captures_ == 0) return true;
  if (!schedule_.interval) return false;
  last_due_ += schedule_.interval->count();
  const trace::Time end = schedule_.duration ? schedule_.duration->count() : UINT64_MAX;
  // Where snapshots take longer than their interval, the last one starts after the end.
  if (last_due_ > end) return false;
  last_due_ = std::max(last_due_, recording.now());
  do {
    tend_threads();
    if (!sleep_(threads_->holds_any() ? 1ms : 10ms) || !process::is_running(pid_)) return false;
  } while (recording.now() < last_due_);
  return true;
}

bool RunningProcess::capture_next(Recording& recording, Capture& capture) {
  if (!await_turn(recording)) return false;
  ++captures_;
  capture.info.name = schedule_.interval ? fmt::format("inspect {}", captures_) : "inspect";
  capture.info.cause = schedule_.interval ? trace::SnapshotCause::kTimer : trace::SnapshotCause::kRequest;
  try {
    stop_and_capture(recording, capture);
    name_parts(recording, capture);
  } catch (...) {
    process::poll_until([&] { return tend(capture, true); });
    throw;
  }
  return true;
}

void RunningProcess::stop_and_capture(Recording& recording, Capture& capture) {
  const int tid = process::running_thread_of(pid_);
  process::ResidentPages pages(tid);
  const process::ResidentSize size = process::resident_size_of(pid_);
  // The number of blocks is not known yet. This is enough for a heap of small ones.
  const std::optional<process::FrozenCopy::Plan> plan =
      process::FrozenCopy::plan(tid, pages, false, size.anonymous_bytes);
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

  capture.resident_bytes = size.bytes;
  recording.catalog.resident.push_back({0, capture.info.time, size.bytes});
  capture.resident.emplace().pages =
      std::async(std::launch::deferred, [pages = std::move(pages)]() mutable { return std::move(pages); });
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

void RunningProcess::tend_threads() {
  if (threads_->holds_any() && threads_->poll() && !holds_process_) threads_->release_all();
}

bool RunningProcess::tend(Capture& capture, bool has_read_memory) {
  tend_threads();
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
  tend_threads();
  if (std::ranges::any_of(threads_->threads(), &process::HeldThread::is_transferring)) return true;
  threads_.reset();
  return false;
}

void RunningProcess::await_transfers() {
  while (let_go()) std::this_thread::sleep_for(1ms);
}

}  // namespace heapscope::record
