#include "record/control/requests.h"

#include <spdlog/spdlog.h>

#include "process/proc_files.h"
#include "support/error.h"
#include "support/text.h"
#include "trace/fold/trace_handle.h"

namespace heapscope::record {
namespace {

constexpr trace::Time kRequestPollInterval = 5'000'000;
constexpr trace::Time kNever = UINT64_MAX;

}  // namespace

void OutsideRequests::begin(int first_pid) {
  first_pid_ = first_pid;
  server_.open(getpid());
}

void OutsideRequests::notice(const Notice& notice) {
  next_timed_.erase(notice.pid);
  names_given_.erase(notice.pid);
  if (notice.arrival) {
    server_.open(notice.pid);
    if (interval_ != 0 && !notice.arrival->is_left_out) next_timed_[notice.pid] = recording_.now() + interval_;
  } else {
    server_.close(notice.pid);
  }
}

void OutsideRequests::serve(trace::Time now) {
  if (now >= tree_.memory_watch().next_poll()) watch_memory(now);
  if (now < next_poll_ || recording_.catalog.processes.empty()) return;
  next_poll_ = now + kRequestPollInterval;
  for (ControlRequest& taken : server_.take_requests()) {
    const auto request = std::make_shared<ControlRequest>(std::move(taken));
    try {
      grant(request);
    } catch (const Error& error) {
      request->refuse(error.what());
    }
  }
  if (interval_ != 0) order_timed_snapshots(now);
}

void OutsideRequests::grant(const std::shared_ptr<ControlRequest>& request) {
  const int pid = request->pid == getpid() || request->pid == stand_in_pid_ ? first_pid_ : request->pid;
  TracedProcess* process = tree_.find(pid);
  if (process == nullptr) throw Error("process {} is no longer traced", pid);
  if (process->is_left_out()) throw Error("process {} is not traced: it does not match --process", pid);
  if (const std::string& fault = recording_.catalog.processes[process->id()].fault; !fault.empty()) {
    throw Error("process {} is no longer traced: {}", pid, fault);
  }
  const bool is_mark = request->kind == RequestKind::kMark;
  if (request->name.empty()) request->name = numbered_name(*process, is_mark ? "mark" : "snapshot");
  if (is_mark) {
    process->drain();
    process->add_mark(request->name);
    return answer_when_written(request);
  }
  snapshots_.order(*process,
                   {request->name, trace::SnapshotCause::kRequest, [this, request](const std::string& failure) {
                      failure.empty() ? answer_when_written(request) : request->refuse(failure);
                    }});
}

void OutsideRequests::order_timed_snapshots(trace::Time now) {
  for (auto& [pid, due] : next_timed_) {
    TracedProcess* process = now >= due ? tree_.find(pid) : nullptr;
    if (process == nullptr || process->exit_status()) continue;
    due = kNever;
    const auto when_done = [this, pid = pid, handle = process->handle()](const std::string& failure) {
      if (handle.expired()) return;
      // The interval counts from the snapshot's end, so that the program gets to run however long the snapshot took.
      next_timed_[pid] = recording_.now() + interval_;
      warn_once(failure, *handle.lock());
    };
    snapshots_.order(*process, {numbered_name(*process, "timer"), trace::SnapshotCause::kTimer, when_done});
  }
}

void OutsideRequests::watch_memory(trace::Time now) {
  holds_memory_for_snapshot_ =
      snapshots_.has_one_before_exit() || (holds_memory_for_snapshot_ && !recording_.workers.is_idle());
  const MemoryWatch::Findings findings = tree_.memory_watch().poll(now, holds_memory_for_snapshot_);
  if (findings.has_neared_limit) {
    recording_.peaks.write_all();
    recording_.writer.flush();
  }
  for (const MemoryWatch::DueSnapshot& due : findings.due) {
    TracedProcess& process = *tree_.find(due.pid);
    if (process.exit_status() || !recording_.catalog.processes[process.id()].fault.empty()) continue;
    const auto when_done = [this, handle = process.handle(), due](const std::string& failure) {
      if (handle.expired() || failure.empty()) return;
      if (due.is_near_limit) tree_.memory_watch().note_failed_snapshot(handle.lock()->id());
      if (due.cause != trace::SnapshotCause::kNearLimit) warn_once(failure, *handle.lock());
    };
    snapshots_.order(process, {due.name, due.cause, when_done, due.is_near_limit});
    holds_memory_for_snapshot_ = true;
  }
}

void OutsideRequests::warn_once(const std::string& failure, const TracedProcess& process) {
  if (failure.empty() || process.exit_status() || !process::is_running(process.pid())) return;
  if (!std::exchange(has_warned_, true)) spdlog::warn("{}", printable(failure));
}

void OutsideRequests::order_last_snapshots() {
  for (const auto& process : tree_.running()) {
    process->drain();
    if (process->exit_status()) continue;
    snapshots_.order(*process, {"detach", trace::SnapshotCause::kRequest, [](const std::string& /*failure*/) {}});
  }
}

std::string OutsideRequests::numbered_name(const TracedProcess& process, std::string_view kind) {
  return fmt::format("{} {}", kind, ++names_given_[process.pid()][kind]);
}

// Whoever asked may read the trace at once, and finds the frames named.
void OutsideRequests::answer_when_written(const std::shared_ptr<ControlRequest>& request) {
  recording_.settle_names([&recording = recording_, request] {
    recording.calls.call([&] {
      recording.peaks.write_all();
      recording.writer.flush();
    });
    recording.writer.wait_until_written();
    const std::string failure = recording.writer.failure();
    failure.empty() ? request->answer(recording.writer.handle().path())
                    : request->refuse("cannot write the trace: " + failure);
  });
}

}  // namespace heapscope::record
