#pragma once

namespace heapscope::process {

// A seccomp filter may kill for a system call, and does not say beforehand. If we have one, this makes the calls in a
// child that nothing else sees, and returns whether it lived. `calls` may do only what a signal handler may.
bool survives_own_filter(void (*calls)());

// How many seccomp filters the thread has; -1 if it has some, and the kernel does not say how many.
int seccomp_filters_of(int tid);

}  // namespace heapscope::process
