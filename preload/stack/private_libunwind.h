#pragma once

#include <libunwind.h>

#include "system/tracer_lock.h"

// The library's own copy of libunwind. The installed one would bring liblzma and libgcc_s into the program, call the
// program's allocator, perhaps under that allocator's lock, and make system calls that sandboxes kill for. Debian's
// static archive is not position-independent, so the copy is the shared library itself, embedded at build time.
namespace heapscope::preload {

struct Libunwind {
  decltype(&unw_create_addr_space) create_address_space;
  decltype(&unw_init_remote) init_remote;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  decltype(&unw_is_signal_frame) is_signal_frame_of;
  // libunwind exports this for its own ptrace and core file libraries, and declares it in no header.
  int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);
};

// Loads the copy at the first call. Null if that failed. Its functions may be called only under the lock.
const Libunwind* private_libunwind(const TracerLock& lock);

}  // namespace heapscope::preload
