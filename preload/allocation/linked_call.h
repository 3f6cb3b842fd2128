#pragma once

#include <cstddef>
#include <cstdint>

#include "session/session.h"

// An allocator in the executable has no range of code that would tell its calls from the program's. But between
// entering one of its functions and leaving it, a thread runs no other code of the executable.
namespace heapscope::preload {

struct LinkedCall {
  bool is_open;
  bool may_run_handler;  // the exception to that: operator new may call the program's handler
  size_t size;           // that it was asked for
};

inline HEAPSCOPE_THREAD_LOCAL LinkedCall linked_call;
inline constinit AddressRange executable_code;

// A tail call leaves the hook as the caller.
inline bool is_in_linked_allocator(uintptr_t return_address) {
  return linked_call.is_open && (executable_code.holds(return_address) || own_code.holds(return_address));
}

}  // namespace heapscope::preload
