#include "session/handover.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "session/session.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

// glibc keeps this signal for itself and lets no program block it.
constexpr int kStopSignal = 33;
constexpr int kPatienceMicroseconds = 5'000'000;
constexpr int kRetryMicroseconds = 100;

std::atomic<uint32_t> is_stopping;
std::atomic<uint32_t> stopped_count;
std::atomic<int> wanted_tid;  // threads are stopped one after another
int stopped_tids[protocol::kMaxHandedOverThreads];
KernelSignalAction previous_action;

void park(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (is_stopping == 0 || wanted_tid != system_call(SYS_gettid) || busy_thread() != nullptr ||
      TracerLock::is_held_here()) {
    return;
  }
  const auto& interrupted = *static_cast<ucontext_t*>(context);
  const uint32_t index = stopped_count;
  reinterpret_cast<protocol::ThreadContext*>(recorder_link.header().handover.data)[index] =
      interrupted_context(interrupted);
  stopped_tids[index] = wanted_tid.exchange(0);
  stopped_count = index + 1;
  futex_wake(stopped_count);
  while (is_stopping != 0) futex_wait(is_stopping, 1, microseconds(1'000'000));
  // The process is about to end. The thread runs on only if the exit needs it, as for a lock that it holds.
  sleep_for(microseconds(1'000'000));
}

// The first thread stays listed after it has ended, and takes no signal.
bool first_thread_has_ended() {
  char status[128] = {};
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/self/stat", O_RDONLY | O_CLOEXEC);
  system_call(SYS_read, file, status, sizeof status - 3);
  system_call(SYS_close, file);
  const char* name_end = std::strrchr(status, ')');
  return name_end != nullptr && name_end[2] == 'Z';
}

bool stop_thread(int tid) {
  const uint32_t count = stopped_count;
  if (tid == system_call(SYS_gettid) || std::count(stopped_tids, stopped_tids + count, tid) != 0) return true;
  if (count == protocol::kMaxHandedOverThreads) return false;
  wanted_tid = tid;
  for (int waited = 0; stopped_count == count; waited += kRetryMicroseconds) {
    if (tid == recorder_link.pid() && first_thread_has_ended()) break;
    if (system_call(SYS_tgkill, recorder_link.pid(), tid, kStopSignal) == -ESRCH) break;
    if (waited > kPatienceMicroseconds) return false;
    futex_wait(stopped_count, count, microseconds(kRetryMicroseconds));
  }
  return true;
}

bool stop_listed_threads() {
  const long folder = system_call(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) char entries[512];
  bool stopped_all = folder >= 0;
  for (long size = 0; stopped_all && (size = system_call(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long offset = 0; offset < size && stopped_all;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + offset);
      offset += entry->d_reclen;
      int tid = 0;
      for (const char* digit = entry->d_name; *digit >= '0' && *digit <= '9'; ++digit) tid = 10 * tid + (*digit - '0');
      if (tid != 0) stopped_all = stop_thread(tid);
    }
  }
  system_call(SYS_close, folder);
  return stopped_all;
}

uint64_t stop_other_threads() {
  if (is_single_threaded()) return 0;
  const KernelSignalAction action = {park, SA_SIGINFO | SA_RESTART | kHasRestorer, heapscope_return_from_signal, ~0UL};
  system_call(SYS_rt_sigaction, kStopSignal, &action, &previous_action, sizeof action.mask);
  stopped_count = 0;
  is_stopping = 1;
  for (uint32_t before = UINT32_MAX; before != stopped_count;) {  // a thread may start another before it stops
    before = stopped_count;
    if (!stop_listed_threads()) return UINT64_MAX;
  }
  return stopped_count;
}

uint64_t read_maps(protocol::Handover& handover) {
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  const long length = system_call(SYS_pread64, file, handover.data, sizeof handover.data, handover.address);
  system_call(SYS_close, file);
  return std::max(length, 0L);
}

uint64_t read_memory(protocol::Handover& handover) {
  const uint64_t begin = handover.address, end = begin + std::min(handover.length, sizeof handover.data);
  uint64_t address = begin;
  while (address < end && is_readable(address)) address = std::min(page_start(address) + page_size(), end);
  std::memcpy(handover.data, reinterpret_cast<const void*>(begin), address - begin);
  return address - begin;
}

}  // namespace

void run_handover_task(protocol::HandoverTask task) {
  protocol::Handover& handover = recorder_link.header().handover;
  handover.length = task == protocol::HandoverTask::kStopThreads ? stop_other_threads()
                    : task == protocol::HandoverTask::kReadMaps  ? read_maps(handover)
                                                                 : read_memory(handover);
  ++handover.tasks_done;
  futex_wake(handover.tasks_done);
}

void release_stopped_threads() {
  if (is_stopping.exchange(0) == 0) return;
  // Ignoring the signal discards those still pending, which the previous action might take for fatal.
  const KernelSignalAction ignore = {reinterpret_cast<decltype(ignore.handler)>(uintptr_t{1})};
  system_call(SYS_rt_sigaction, kStopSignal, &ignore, 0, sizeof ignore.mask);
  system_call(SYS_rt_sigaction, kStopSignal, &previous_action, 0, sizeof ignore.mask);
  futex_wake(is_stopping);
}

}  // namespace heapscope::preload
