#include "record/control/requests.h"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "process/proc_files.h"
#include "record/snapshot/snapshot.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::record {
namespace {

constexpr trace::Time kRequestLookInterval = 5'000'000;
// An answer waits for the frames' names, but the rings are read meanwhile, so that the program need not wait too.
constexpr trace::Time kLongestWaitForNames = 3'000'000'000;
constexpr trace::Time kNever = UINT64_MAX;

// A failure is noted in the trace, and returned.
std::string snapshot_and_mark(Recording& recording, TracedProcess& process, const std::string& name,
                              trace::SnapshotCause cause) {
  try {
    take_snapshot(recording, process, name, cause);
  } catch (const Error& error) {
    std::string failure = fmt::format("no snapshot of process {}: {}", process.pid(), error.what());
    if (process::is_running(process.pid())) recording.catalog.add_note(process.id(), failure);
    return failure;
  }
  process.add_mark(name);
  return "";
}

}  // namespace

void OutsideRequests::begin(int first_pid) {
  first_pid_ = first_pid;
  server_.open(getpid());
}

void OutsideRequests::notice(const Notice& notice) {
  if (notice.arrival) {
    server_.open(notice.pid);
    if (interval_ != 0) next_timed_[notice.pid] = recording_.now() + interval_;
  } else {
    server_.close(notice.pid);
    next_timed_.erase(notice.pid);
  }
}

void OutsideRequests::serve(trace::Time now) {
  if (now < next_look_ || recording_.catalog.processes.empty()) return;
  next_look_ = now + kRequestLookInterval;
  for (ControlRequest& request : server_.take_requests()) {
    try {
      grant(request);
      if (granted_.empty()) answer_by_ = now + kLongestWaitForNames;
      granted_.push_back(std::move(request));
    } catch (const Error& error) {
      request.refuse(error.what());
    }
  }
  if (interval_ != 0) take_timed_snapshots(now);
  if (granted_.empty()) return;
  recording_.symbolizer.exchange();
  if (recording_.symbolizer.is_idle() || now >= answer_by_) send_answers();
}

void OutsideRequests::grant(ControlRequest& request) {
  const int pid = request.pid == getpid() ? first_pid_ : request.pid;
  TracedProcess* process = tree_.find(pid);
  if (process == nullptr) throw Error("process {} is no longer traced", pid);
  if (const std::string& fault = recording_.catalog.processes[process->id()].fault; !fault.empty()) {
    throw Error("process {} is no longer traced: {}", pid, fault);
  }
  const bool is_mark = request.wish == Wish::kMark;
  if (request.name.empty()) request.name = numbered_name(*process, is_mark ? "mark" : "snapshot");
  if (is_mark) {
    process->drain();
    return process->add_mark(request.name);
  }
  const std::string failure = snapshot_and_mark(recording_, *process, request.name, trace::SnapshotCause::kRequest);
  if (!failure.empty()) throw Error("{}", failure);
}

void OutsideRequests::take_timed_snapshots(trace::Time now) {
  for (auto& [pid, due] : next_timed_) {
    TracedProcess* process = now >= due ? tree_.find(pid) : nullptr;
    if (process == nullptr || process->exit_status()) continue;
    const std::string failure =
        snapshot_and_mark(recording_, *process, numbered_name(*process, "timer"), trace::SnapshotCause::kTimer);
    // Counted from the snapshot's end, so that the program gets its turn however long that took.
    due = failure.empty() ? recording_.now() + interval_ : kNever;
    if (!failure.empty() && process::is_running(pid)) spdlog::warn("{}", printable(failure));
    return;  // the rings of the others are read before the next
  }
}

void OutsideRequests::take_last_snapshots() {
  for (const auto& process : tree_.running()) {
    process->drain();
    if (!process->exit_status()) snapshot_and_mark(recording_, *process, "detach", trace::SnapshotCause::kRequest);
  }
}

std::string OutsideRequests::numbered_name(const TracedProcess& process, std::string_view kind) {
  return fmt::format("{} {}", kind, ++names_given_[{process.id(), kind}]);
}

void OutsideRequests::send_answers() {
  if (granted_.empty()) return;
  recording_.settle_names();
  for (const auto& process : tree_.running()) process->peaks().write_all();
  recording_.writer.flush_and_wait();
  const std::string failure = recording_.writer.failure();
  std::error_code unnamed;
  const std::string path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", trace_.get()), unnamed);
  for (const ControlRequest& request : std::exchange(granted_, {})) {
    failure.empty() ? request.answer(path) : request.refuse("cannot write the trace: " + failure);
  }
}

}  // namespace heapscope::record
