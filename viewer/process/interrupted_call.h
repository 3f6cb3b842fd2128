#pragma once

#include <sys/user.h>

namespace heapscope::process {

// Calls such as epoll_wait fail with EINTR after any stop. This changes the registers of a thread that ptrace holds, so
// that the call is repeated instead, unless a signal handler runs, in which case the EINTR is the program's due.
// A repeated call starts its timeout anew. So that frequent stops cannot keep it from ever expiring, one that has run
// out since the call's first stop is made to expire now: a timeout may come late, but never early.
void resume_interrupted_call(int pid, int tid, user_regs_struct& registers);

}  // namespace heapscope::process
