#pragma once

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

namespace heapscope::allocators::jemalloc {

// Takes the blocks in a thread's cache out of the heap, with the block that lists them. For a thread that may be
// filling or emptying its cache, they only become uncertain, as do all others that the list has had.
void remove_thread_cache(WalkedProcess& process, const process::StoppedThread& thread, bool is_changing,
                         FoundHeap& heap);

}  // namespace heapscope::allocators::jemalloc
