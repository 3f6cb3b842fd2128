#include "platform/glibc/threads.h"

#include <cstdint>

// From glibc 2.32 on.
extern "C" [[gnu::weak]] char __libc_single_threaded;

namespace heapscope::preload {
namespace {

constexpr char kNotKnown = 0;

// Before 2.32, a thread's descriptor says whether it has made another thread or was made by one. Where the descriptor
// starts with the thread's control block, whose first word points at itself, the flag follows three pointers.
bool has_met_another_thread() {
  const auto* const descriptor = reinterpret_cast<const uintptr_t*>(pthread_self());
  return *reinterpret_cast<const int*>(descriptor[0] == pthread_self() ? descriptor + 3 : descriptor) != 0;
}

}  // namespace

constinit const char* single_threaded_flag = &kNotKnown;

void find_single_threaded_flag() {
  if (&__libc_single_threaded != nullptr) single_threaded_flag = &__libc_single_threaded;
}

bool is_single_threaded() {
  return &__libc_single_threaded != nullptr ? __libc_single_threaded != 0 : !has_met_another_thread();
}

// A recursive mutex names its owner. Every other way to ask is in libpthread before glibc 2.34.
int noted_tid() {
  pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&mutex);
  const int owner = mutex.__data.__owner;
  pthread_mutex_unlock(&mutex);
  return owner;
}

}  // namespace heapscope::preload
