#pragma once

#include <cstdint>

namespace heapscope::preload {

void register_exit_handlers();

// Records the status and has the exit snapshot taken. `stack_pointer` is as for request_snapshot.
void record_exit(int status, uintptr_t stack_pointer);

}  // namespace heapscope::preload
