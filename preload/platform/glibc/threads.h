#pragma once

#include <linux/futex.h>
#include <pthread.h>

namespace heapscope::preload {

// True until the process starts its second thread.
bool is_single_threaded();

// The same at the cost of one load, but false where glibc has no flag for it, and until that has been found.
[[gnu::visibility("hidden")]] extern const char* single_threaded_flag;
[[gnu::always_inline]] inline bool is_known_to_be_single_threaded() { return *single_threaded_flag != 0; }
void find_single_threaded_flag();

// The id that glibc has noted for the calling thread, which in the child of a vfork is its parent's. Zero if an older
// glibc has not loaded libpthread.
int noted_tid();

// Of a robust mutex, without taking it.
inline bool has_owner_died(const pthread_mutex_t& mutex) {
  return (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED) != 0;
}

}  // namespace heapscope::preload
