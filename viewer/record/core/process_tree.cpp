#include "record/core/process_tree.h"

#include <sys/wait.h>

#include <algorithm>
#include <thread>

#include "record/core/executable.h"
#include "trace/process_choice.h"

namespace heapscope::record {
namespace {

void set_ending(trace::Process& process, int wait_status) {
  process.ending = WIFSIGNALED(wait_status) ? trace::Ending::kSignalled : trace::Ending::kExited;
  process.status = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
  process.killed_for_memory &= wait_status == SIGKILL;
}

constexpr std::string_view kUnreachable = "it could not load libheapscope.so or reach the recorder";

}  // namespace

ProcessTree::ProcessTree(Recording& recording, Listener& listener, const Thresholds& thresholds)
    : recording_(recording),
      listener_(listener),
      memory_watch_(recording.catalog, thresholds,
                    [this](int pid, uint64_t anonymous_bytes) { return find(pid)->likely_blocks(anonymous_bytes); }) {}

TracedProcess* ProcessTree::find(int pid) const {
  const auto found =
      std::find_if(running_.begin(), running_.end(), [&](const auto& each) { return each->pid() == pid; });
  return found != running_.end() ? found->get() : nullptr;
}

trace::ProcessId ProcessTree::latest_with(int pid) const {
  const auto found = latest_.find(pid);
  return found != latest_.end() ? found->second : trace::kNoProcess;
}

ProcessTree::PendingForks::iterator ProcessTree::pending_fork_of(int child) {
  return std::find_if(forks_.begin(), forks_.end(), [&](const auto& each) { return each.second.child == child; });
}

void ProcessTree::handle(Notice notice) {
  if (notice.arrival) return arrive(notice.pid, std::move(*notice.arrival));
  if (notice.failure.empty()) return end(notice.pid, notice.wait_status);
  if (TracedProcess* replaced = find(notice.pid)) retire(*replaced, trace::Ending::kReplacedByExec);
  execs_.erase(notice.pid);
  add_untraced(notice.pid, latest_with(notice.pid), std::move(notice.program), std::move(notice.failure));
}

// The parent's other threads may have taken sequence numbers before the fork, and not yet have committed those events.
void ProcessTree::catch_up_with(TracedProcess& parent, uint32_t sequence) {
  constexpr int kPatience = 1000;
  for (int tries = 0;
       parent.drain(), static_cast<int32_t>(parent.rings().next_sequence() - sequence) < 0 && tries < kPatience;
       ++tries) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void ProcessTree::arrive(int pid, Arrival arrival) {
  trace::ProcessId parent = latest_with(arrival.parent_pid);
  std::optional<Inheritance> inheritance;
  const protocol::Hello& hello = arrival.hello;
  if (TracedProcess* replaced = find(pid)) {
    parent = replaced->id();
    retire(*replaced, trace::Ending::kReplacedByExec);
  }
  execs_.erase(pid);
  if (hello.origin == protocol::JoinCause::kFork) {
    const auto forker = std::find_if(running_.begin(), running_.end(),
                                     [&](const auto& each) { return each->serial() == hello.parent_process_id; });
    if (forker != running_.end()) catch_up_with(**forker, hello.first_sequence);
    if (auto fork = forks_.extract({hello.parent_process_id, hello.fork_number})) {
      parent = fork.mapped().parent;
      inheritance = std::move(fork.mapped().inheritance);
    } else if (forker != running_.end()) {
      parent = (*forker)->id();
      inheritance = (*forker)->inheritance_now();
    }
    // The parent may have written a title over its arguments, or closed /proc to us.
    if (parent != trace::kNoProcess && inheritance) {
      const trace::Process& original = recording_.catalog.processes[parent];
      if (arrival.program.empty()) arrival.program = original.program;
      if (!arrival.keeps_arguments) arrival.arguments = original.arguments;
    }
  }
  Relatives& relatives = *this;
  running_.push_back(
      std::make_unique<TracedProcess>(recording_, relatives, pid, std::move(arrival), parent, std::move(inheritance)));
  latest_[pid] = running_.back()->id();
  if (!running_.back()->is_left_out()) memory_watch_.add(running_.back()->id(), recording_.now());
}

void ProcessTree::retire(TracedProcess& process, trace::Ending ending, std::optional<int> wait_status) {
  process.finish();
  // The kernel runs the emulator, and the library is in its guest. Valgrind keeps every call of malloc from it.
  if (const trace::Process& ended = recording_.catalog.processes[process.id()];
      process.exit_status() && !process.heap().has_allocated() && ended.untraced_reason.empty() &&
      is_statically_linked(ended.program)) {
    recording_.catalog.edit_process(process.id()).untraced_reason = "it ran in an emulator, which hid its allocations";
  }
  recording_.catalog.edit_process(process.id()).ending = ending;
  if (process.exit_status())
    set_ending(recording_.catalog.edit_process(process.id()), W_EXITCODE(*process.exit_status(), 0));
  if (wait_status) set_ending(recording_.catalog.edit_process(process.id()), *wait_status);
  memory_watch_.remove(process.id(), recording_.now());
  const auto entry = std::ranges::find(running_, &process, &std::unique_ptr<TracedProcess>::get);
  if (process.is_held()) held_ = std::move(*entry);
  running_.erase(entry);
}

void ProcessTree::end(int pid, std::optional<int> wait_status) {
  if (TracedProcess* process = find(pid)) {
    process->drain_past_gaps();
    const auto early = early_wait_statuses_.find(pid);
    execs_.contains(pid)
        ? retire(*process, trace::Ending::kReplacedByExec)
        : retire(*process, trace::Ending::kUnknown, early != early_wait_statuses_.end() ? early->second : wait_status);
  } else {
    // The child of a vfork reports a failed exec through its parent's ring.
    for (const auto& each : running_) each->drain();
  }
  if (auto exec = execs_.extract(pid)) {
    const std::string& program = exec.mapped().program;
    add_untraced(pid, exec.mapped().sender, program, why_untraceable(program).value_or(std::string(kUnreachable)));
  }
  if (const auto fork = pending_fork_of(pid); fork != forks_.end()) {
    const trace::ProcessId parent = fork->second.parent;
    add_untraced(pid, parent, recording_.catalog.processes[parent].program, "");
    // A fork is chosen if its parent was, by whichever of its names.
    trace::Process& child = recording_.catalog.processes.back();
    child.arguments = recording_.catalog.processes[parent].arguments;
    child.untraced_reason = trace::is_left_out(recording_.catalog.processes[parent])
                                ? trace::kLeftOut
                                : "it ended at once, or could not reach the recorder";
    forks_.erase(fork);
  }
  if (auto early = early_wait_statuses_.extract(pid)) wait_status = early.mapped();
  if (wait_status) reaped(pid, *wait_status);
}

void ProcessTree::add_untraced(int pid, trace::ProcessId parent, std::string program, std::string reason) {
  latest_[pid] = recording_.catalog.processes.size();
  const trace::Time now = recording_.now();
  const bool is_left_out = !listener_.is_chosen(program, {});
  recording_.catalog.processes.push_back(
      {.pid = pid,
       .parent = parent,
       .program = std::move(program),
       .start = now,
       .end = now,
       .ending = trace::Ending::kUnknown,
       .untraced_reason = is_left_out ? std::string(trace::kLeftOut) : std::move(reason)});
}

void ProcessTree::reaped(int pid, int wait_status) {
  // A short-lived child may be reaped before its arrival is handled.
  if (find(pid) != nullptr || execs_.contains(pid) || pending_fork_of(pid) != forks_.end()) {
    early_wait_statuses_[pid] = wait_status;
  } else if (const trace::ProcessId id = latest_with(pid); id != trace::kNoProcess) {
    set_ending(recording_.catalog.edit_process(id), wait_status);
  }
}

void ProcessTree::forget_the_ended() {
  absl::erase_if(latest_, [&](const auto& latest) { return !recording_.catalog.processes.contains(latest.second); });
}

void ProcessTree::detach_all() {
  for (const auto& process : running_) {
    process->rings().close();
    if (!process->is_held()) process->stop_tracing();
  }
  while (!running_.empty()) retire(*running_.back(), trace::Ending::kDetached);
}

void ProcessTree::release_exit() {
  if (held_) held_->release_exit();
}

void ProcessTree::fork_begins(TracedProcess& parent, uint64_t fork_number, Inheritance inheritance) {
  forks_.insert_or_assign({parent.serial(), fork_number}, PendingFork{std::move(inheritance), parent.id()});
}

void ProcessTree::fork_failed(TracedProcess& parent, uint64_t fork_number) {
  forks_.erase({parent.serial(), fork_number});
}

void ProcessTree::forked(TracedProcess& parent, uint64_t fork_number, int child) {
  const auto fork = forks_.find({parent.serial(), fork_number});
  if (fork == forks_.end()) return;  // the child has arrived
  fork->second.child = child;
  listener_.watch(child);
}

void ProcessTree::exec_begins(TracedProcess& sender, int pid, std::string program) {
  // A spawned child may have joined, and even ended, before its parent's Exec event is read.
  const trace::ProcessId known = latest_with(pid);
  if (pid != sender.pid() && known != trace::kNoProcess && known > sender.id()) return;
  execs_[pid] = {std::move(program), sender.id()};
  listener_.watch(pid);
}

}  // namespace heapscope::record
