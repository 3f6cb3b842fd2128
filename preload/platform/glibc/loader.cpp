#include "platform/glibc/loader.h"

#include <pthread.h>

#include "platform/glibc/threads.h"

namespace heapscope::preload {

// Where the locks lie differs between versions, but they are the only recursive mutexes there, and those name their
// owner. While there is one thread, the loader may take none.
bool holds_loader_lock(std::span<const std::byte> loader_state, int tid) {
  if (is_single_threaded()) return true;
  for (size_t at = 0; at + sizeof(pthread_mutex_t) <= loader_state.size(); at += alignof(pthread_mutex_t)) {
    const auto& mutex = reinterpret_cast<const volatile pthread_mutex_t*>(&loader_state[at])->__data;
    if (mutex.__owner == tid && mutex.__kind == PTHREAD_MUTEX_RECURSIVE && mutex.__count != 0) return true;
  }
  return false;
}

}  // namespace heapscope::preload
