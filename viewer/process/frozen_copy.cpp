#include "process/frozen_copy.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cinttypes>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "process/borrowed_thread.h"
#include "process/memory_group.h"
#include "process/seccomp.h"
#include "support/error.h"

namespace heapscope::process {
namespace {

using Cause = PtraceStop::Cause;

// With CLONE_FILES, the fork copies no descriptor. The child then swaps the shared table for an empty one, so that a
// descriptor still closes when the program closes it or ends. The child's stack pointer is invalid, so that it would
// die at once if it ever ran.
constexpr platform::SystemCall kFork = {SYS_clone, {CLONE_FILES, 1}};
constexpr platform::SystemCall kCloseAll = {SYS_close_range, {0, UINT32_MAX, CLOSE_RANGE_UNSHARE}};

// With less free memory than this, there is no copy.
constexpr uint64_t kRoomBesideCopy = 32 << 20;

bool filter_allows_copy(int pid, bool shares_our_filters) {
  static const bool ours_allows = survives_own_filter([] {
    const long child = syscall(kFork.number, kFork.arguments[0], 0, 0, 0, 0);
    if (child == 0) _exit(syscall(kCloseAll.number, 0, UINT32_MAX, CLOSE_RANGE_UNSHARE) != 0);
    int status = 0;
    if (child < 0 || syscall(SYS_wait4, child, &status, __WALL, 0) != child || status != 0) _exit(1);
  });
  const int ours = seccomp_filters_of(gettid());
  return std::ranges::all_of(threads_of(pid), [&](int tid) {
    const int theirs = seccomp_filters_of(tid);
    return theirs == 0 || (shares_our_filters && theirs > 0 && theirs == ours && ours_allows);
  });
}

// The first child in a new pid namespace is its init, whose end would close it permanently.
bool forks_into_own_namespace(int tid) {
  std::error_code unknown;
  const auto name = [&](const char* kind) {
    return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/{}", tid, kind), unknown);
  };
  return name("pid") == name("pid_for_children");
}

// A mapping keeps its open file alive, and with that a lock which the program means to end by closing the file.
bool maps_locked_file(const ResidentPages& pages) {
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    char kind[16] = {};
    uint64_t inode = 0;
    if (std::sscanf(line.c_str(), "%*d: %15s %*s %*s %*d %*x:%*x:%" SCNu64, kind, &inode) == 2 &&
        std::string_view(kind) != "POSIX" && std::ranges::count(pages.mappings(), inode, &KernelMapping::inode) != 0) {
      return true;
    }
  }
  return false;
}

PtraceStop await_stop(int pid) {
  PtraceStop stop;
  poll_until([&] { return (stop = next_stop(0, pid)).cause != Cause::kNone; });
  return stop;
}

}  // namespace

std::optional<FrozenCopy::Plan> FrozenCopy::plan(int pid, const ResidentPages& pages, bool shares_our_filters,
                                                 uint64_t spare_bytes) {
  // Copying more would take as long as looking at the stopped process, and much memory.
  constexpr uint64_t kMostSavedBytes = 256 << 20;
  Plan plan = {.seccomp_filters = seccomp_filters_of(pid)};
  uint64_t saved_bytes = 0, writable_bytes = 0;
  for (const KernelMapping& mapping : pages.mappings()) {
    if (mapping.would_notice_fork) return std::nullopt;
    if (mapping.writable) writable_bytes += mapping.resident_bytes;
    if (!mapping.is_left_out_of_forks && !(mapping.shared && mapping.writable)) continue;
    plan.saved.add(mapping.range);
    saved_bytes += mapping.resident_bytes;
  }
  const bool is_safe = !pages.mappings().empty() && saved_bytes <= kMostSavedBytes && !maps_locked_file(pages) &&
                       writable_bytes + spare_bytes + kRoomBesideCopy <= free_memory_of(pid) &&
                       filter_allows_copy(pid, shares_our_filters);
  return is_safe ? std::optional(std::move(plan)) : std::nullopt;
}

std::unique_ptr<FrozenCopy> FrozenCopy::make(StoppedThreads& threads, const Plan& plan,
                                             std::span<const Mapping> mappings, Memory& original) {
  HeldThread* thread = threads.thread_to_borrow();
  if (thread == nullptr || thread->is_in_group_stop() || seccomp_filters_of(thread->tid()) != plan.seccomp_filters ||
      !threads.gadgets() || !forks_into_own_namespace(thread->tid())) {
    return nullptr;
  }
  std::unique_ptr<FrozenCopy> copy;
  {
    BorrowedThread borrowed(*thread, *threads.gadgets(), [&] { return threads.while_waiting()(), false; });
    const auto pid_in_parent = static_cast<int>(borrowed.system_call(kFork));
    const int pid = borrowed.take_child();
    if (pid == 0) return nullptr;
    copy.reset(new FrozenCopy(pid, pid_in_parent, plan.seccomp_filters));
  }
  if (!copy->close_descriptors(*threads.gadgets())) {
    copy->kill();
    poll_until([&] { return copy->has_ended(); });
    copy->reap(threads);
    return nullptr;
  }
  std::ofstream(fmt::format("/proc/{}/oom_score_adj", copy->pid_)) << 1000;  // the first to go if memory runs out
  copy->memory_.emplace(copy->pid_, platform::thread_pointer(thread->registers()), LiveMemory::Pages::kSharedSinceFork);
  copy->save(plan, mappings, original);
  return copy;
}

bool FrozenCopy::close_descriptors(const Gadgets& gadgets) {
  platform::Registers registers = {};
  has_ended_ = await_stop(pid_).cause == Cause::kGone;
  if (ptrace(PTRACE_SETOPTIONS, pid_, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) != 0 ||
      !platform::read_registers(pid_, registers)) {
    return false;
  }
  registers = platform::calling_at_gadget(kCloseAll, gadgets, platform::stack_pointer(registers), registers);
  platform::write_registers(pid_, registers);
  for (int stops = 0; stops < 2 && !has_ended_;) {  // at the call's entry and its exit
    ptrace(PTRACE_SYSCALL, pid_, nullptr, nullptr);
    const Cause cause = await_stop(pid_).cause;
    stops += cause == Cause::kSystemCall;
    has_ended_ = cause == Cause::kGone;
  }
  return platform::read_registers(pid_, registers) && platform::result_of(registers) == 0;
}

void FrozenCopy::save(const Plan& plan, std::span<const Mapping> mappings, Memory& original) {
  for (const Mapping& mapping : mappings) {
    const bool is_planned = plan.saved.contains(mapping.range.begin) || plan.saved.contains(mapping.range.end - 1);
    if (!mapping.readable || !(is_planned || (mapping.shared && mapping.writable))) continue;
    saved_mappings_.add(mapping.range);
    std::vector<Range> parts;
    original.add_written_parts(mapping, mapping.range, parts);
    for (const Range part : parts) {
      std::vector<std::byte>& bytes = saved_by_end_[part.end];
      bytes.resize(part.size());
      original.read(part.begin, bytes);
    }
  }
}

size_t FrozenCopy::read(uint64_t address, std::span<std::byte> into) {
  size_t done = 0;
  for (auto saved = saved_by_end_.upper_bound(address); done < into.size(); ++saved) {
    const bool is_last = saved == saved_by_end_.end();
    const uint64_t begin = is_last ? UINT64_MAX : saved->first - saved->second.size();
    if (address + done < begin) {
      const size_t wanted = std::min<uint64_t>(into.size() - done, begin - address - done);
      const size_t got = memory_->read(address + done, into.subspan(done, wanted));
      done += got;
      if (got < wanted) break;
    }
    if (is_last || done == into.size()) break;
    const size_t size = std::min<uint64_t>(into.size() - done, saved->first - address - done);
    std::memcpy(&into[done], &saved->second[address + done - begin], size);
    done += size;
  }
  return done;
}

void FrozenCopy::add_written_parts(const Mapping& mapping, Range range, std::vector<Range>& parts) {
  if (!saved_mappings_.contains(mapping.range.begin)) return memory_->add_written_parts(mapping, range, parts);
  for (auto saved = saved_by_end_.upper_bound(range.begin); saved != saved_by_end_.end(); ++saved) {
    const Range part = overlap(range, {saved->first - saved->second.size(), saved->first});
    if (part.size() == 0) break;
    append_range(parts, part);
  }
}

void FrozenCopy::kill_if_memory_is_low() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_memory_check_) return;
  const uint64_t room = free_memory_of(pid_);
  if (room < kRoomBesideCopy) kill();
  next_memory_check_ = now + time_to_fill(room - std::min(room, kRoomBesideCopy));
}

// Until we have collected the copy's exit status, no other process can get its id.
void FrozenCopy::kill() {
  if (!has_ended_) ::kill(pid_, SIGKILL);
}

bool FrozenCopy::has_ended() { return has_ended_ = has_ended_ || next_stop(0, pid_).cause == Cause::kGone; }

bool FrozenCopy::reap(StoppedThreads& threads) const {
  HeldThread* thread = threads.thread_to_borrow();
  if (thread == nullptr) return false;
  if (seccomp_filters_of(thread->tid()) != seccomp_filters_) return true;  // a new one might kill it for the call
  BorrowedThread(*thread, *threads.gadgets(), [] {
    return false;
  }).system_call({SYS_wait4, {static_cast<uint64_t>(pid_in_parent_), 0, WNOHANG | __WCLONE}});
  return true;
}

FrozenCopy::~FrozenCopy() {
  kill();
  poll_until([&] { return has_ended(); });
}

}  // namespace heapscope::process
