#pragma once

#include <optional>

#include "system/kernel.h"

namespace heapscope::preload {

// Guards all that the library changes seldom: its threads, modules and unwinding rules. A thread may take it again.
// Signals are blocked while it is held, and hooks that its holder reaches record nothing. Its holder may wait for the
// recorder, but never for a lock of the program's, so it must not call the program's allocator or the loader.
class TracerLock {
 public:
  TracerLock();
  ~TracerLock();
  TracerLock(const TracerLock&) = delete;

  static bool is_held_here();
  static bool is_free();  // and no thread is forking; tells something only while the other threads are stopped

  // Keep other threads out while this one forks. They wait only for a while, since fork goes on to take locks that
  // they may hold.
  static void before_fork();
  static void after_fork_in_parent();
  // Returns false if another thread held the lock at the fork, so that what it guards may be half changed.
  static bool after_fork_in_child();

 private:
  std::optional<SignalsBlocked> signals_;
};

}  // namespace heapscope::preload
