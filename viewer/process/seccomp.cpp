#include "process/seccomp.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/proc_files.h"

namespace heapscope::process {

bool survives_own_filter(void (*calls)()) {
  if (seccomp_filters_of(gettid()) == 0) return true;
  const long child = syscall(SYS_clone, 0, 0, 0, 0, 0);  // its end sends no signal
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);  // and leaves no core file
    calls();
    _exit(0);
  }
  int status = 0;
  return child > 0 && TEMP_FAILURE_RETRY(waitpid(static_cast<int>(child), &status, __WCLONE)) == child && status == 0;
}

int seccomp_filters_of(int tid) {
  const std::vector<int64_t> mode = status_numbers(tid, "Seccomp");
  if (mode.empty() || mode[0] == 0) return 0;
  const std::vector<int64_t> count = status_numbers(tid, "Seccomp_filters");
  return count.empty() || count[0] == 0 ? -1 : static_cast<int>(count[0]);
}

}  // namespace heapscope::process
