#pragma once

#include "process/stopped_threads.h"
#include "protocol/attach.h"

namespace heapscope::record {

enum class SearchDepth { kSmallMappings, kAllMemory };

// The loader, libraries and the program may have taken the address of free before the attach, and keep it anywhere. A
// call through it would bypass the hooks, and make its block seem lost. This gives every such pointer in private memory
// or in a register the address of the hook, which is also what `&free` now is. All threads must be stopped.
void redirect_allocator_pointers(process::HeldThread& thread, const process::StoppedThreads& others,
                                 const protocol::AttachExchange& hooks, SearchDepth depth);

}  // namespace heapscope::record
