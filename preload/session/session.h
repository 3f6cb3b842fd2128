#pragma once

#include <atomic>
#include <cstdint>

#include "session/thread.h"
#include "system/linker.h"

namespace heapscope::preload {

// Starts tracing, if the environment asks for it. The first hook that runs calls it, which may be before any
// constructor. Afterwards `next` is filled in, traced or not.
void ensure_started();

// Finds the functions behind the hooks and joins the recording. startup/ defines it: a hook may run before any code
// that could register it, so only the linker can connect the two.
void start_tracing(const TracerLock& lock);

// The number of the fork that this thread is making. It is 0 outside a fork, and in a fork that runs no handlers.
extern HEAPSCOPE_THREAD_LOCAL uint64_t fork_number;

// Joins the recording as a new process.
void rejoin_after_fork();

// Whether this is the traced process itself, and not the child of a vfork that borrows its memory.
bool is_traced_process();

// The code of an allocator other than glibc's, whose calls to its own entry points are not recorded.
extern AddressRange allocator_code;
extern AddressRange own_code;

Thread* enter_slowly(uintptr_t return_address);

// The innermost Thread that is inside a hook, or null.
Thread* busy_thread();

// The calling thread's state, in the usual case that a Hook can begin at once. Otherwise null.
[[gnu::always_inline]] inline Thread* ready_thread() {
  Thread* const thread = current_thread;
  if (thread == nullptr || !thread->ready || thread->gate->load(std::memory_order_relaxed) != 0) [[unlikely]]
    return nullptr;
  return thread;
}

// Marks the calling thread as inside a hook. Converts to false if the call is not to be recorded. No exception or
// cancellation may pass through its lifetime.
class Hook {
 public:
  [[gnu::always_inline]] explicit Hook(uintptr_t return_address = 0) : thread_(ready_thread()) {
    if (thread_ == nullptr) [[unlikely]]
      thread_ = enter_slowly(return_address);
    if (thread_ != nullptr) begin();
  }
  [[gnu::always_inline]] explicit Hook(Thread& ready) : thread_(&ready) { begin(); }
  [[gnu::always_inline]] ~Hook() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (thread_ != nullptr) thread_->ready = true;
  }
  Hook(const Hook&) = delete;

  explicit operator bool() const { return thread_ != nullptr; }
  Thread* operator->() const { return thread_; }
  Thread& operator*() const { return *thread_; }

 private:
  [[gnu::always_inline]] void begin() {
    thread_->ready = false;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  Thread* thread_;
};

// Records one event that has no stack.
template <typename Event, typename... Text>
void emit(const Event& event, Text... text) {
  if (const Hook hook{}) hook->ring.write(event, text...);
}

}  // namespace heapscope::preload
