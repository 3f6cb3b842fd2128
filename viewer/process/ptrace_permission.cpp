#include "process/ptrace_permission.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "process/proc_files.h"
#include "process/seccomp.h"

namespace heapscope::process {

bool may_call_ptrace() {
  static const bool may = survives_own_filter([] { ptrace(PTRACE_SEIZE, 0, nullptr, nullptr); });
  return may;
}

std::string why_ptrace_is_refused(int pid) {
  if (!may_call_ptrace()) return "a seccomp filter forbids ptrace; in a systemd unit, add SystemCallFilter=@debug";
  for (const int tid : threads_of(pid)) {
    const std::vector<int64_t> tracer = status_numbers(tid, "TracerPid");
    if (tracer.empty() || tracer[0] == 0 || tracer[0] == gettid()) continue;
    return fmt::format("{} (pid {}) holds it with ptrace already; end that first", task_name(tracer[0], tracer[0]),
                       tracer[0]);
  }
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope >= 3) return "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot";

  const auto has_other = [&](const char* key, int64_t own) {
    const std::vector<int64_t> ids = status_numbers(pid, key);
    return std::any_of(ids.begin(), ids.end(), [&](int64_t id) { return id != own; });
  };
  struct stat memory = {};
  stat(fmt::format("/proc/{}/mem", pid).c_str(), &memory);
  if (geteuid() != 0) {
    if (has_other("Uid", getuid()) || has_other("Gid", getgid())) {
      return "it runs as another user or group, so ptrace is forbidden; run heapscope as that user, or as root";
    }
    if (memory.st_uid == 0) return "it has made itself undumpable, which forbids ptrace; run heapscope as root";
    if (scope != 0) {
      return fmt::format(
          "kernel.yama.ptrace_scope is {}, which forbids ptrace; run heapscope as root, or run 'sysctl "
          "kernel.yama.ptrace_scope=0'",
          scope);
    }
  }
  return "ptrace is forbidden by a seccomp filter, a security module or a missing capability; allow CAP_SYS_PTRACE, as "
         "with 'docker run --cap-add=SYS_PTRACE'";
}

}  // namespace heapscope::process
