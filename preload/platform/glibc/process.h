#pragma once

#include <cstdlib>

extern "C" void* __libc_stack_end;

// How glibc starts and ends a process.
namespace heapscope::preload {

// Where the kernel left the count of arguments, the arguments and the environment.
inline void* start_of_first_stack() { return __libc_stack_end; }

// Call it from a library's constructor. Handlers run in reverse order, and libc registers the running of destructors
// only after those constructors, so this one comes after every destructor.
inline void run_last_at_exit(void (*handler)(int status, void* unused)) { on_exit(handler, nullptr); }

}  // namespace heapscope::preload
