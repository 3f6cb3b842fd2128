#pragma once

#include <cstdint>
#include <string_view>

#include "protocol/events.h"

namespace heapscope::preload {

// Has the recorder take a snapshot, and returns when it is done. `stack_pointer` is where the program's own frames
// begin; the registers that they rely on must have been saved above it.
void request_snapshot(std::string_view name, protocol::SnapshotCause cause, uintptr_t stack_pointer);

// Takes a snapshot from a signal handler. `context` describes the code that the signal interrupted.
void request_snapshot(std::string_view name, protocol::SnapshotCause cause, const protocol::ThreadContext& context);

// A snapshot's frozen copy is a child that the program cannot see. After an exec the kernel would signal its end, so an
// exec waits until the recorder has made the program reap it. The recorder makes no new copy once it has read the Exec
// event.
void await_end_of_frozen_copy();

// A forked child has no thread that could finish a snapshot.
void forget_snapshot_in_progress();

}  // namespace heapscope::preload
