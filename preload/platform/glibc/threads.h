#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/single_threaded.h>

namespace heapscope::preload {

// True until the process starts its second thread.
[[gnu::always_inline]] inline bool is_single_threaded() { return __libc_single_threaded != 0; }

// The id that glibc has noted for the calling thread, which in the child of a vfork is its parent's.
inline int noted_tid() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);  // the kernel's encoding of a thread's clock
}

// Of a robust mutex, without taking it.
inline bool has_owner_died(const pthread_mutex_t& mutex) {
  return (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED) != 0;
}

}  // namespace heapscope::preload
