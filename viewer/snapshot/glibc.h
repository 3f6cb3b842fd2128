#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "snapshot/heap.h"

// glibc's private structures, recognised by their contents: its symbols are rarely installed, and its offsets change.
namespace heapscope::snapshot::glibc {

bool is_libc(const LoadedModule& module);
bool is_loader(const LoadedModule& module);

// main_arena, within libc's writable data. It points at the headers of free chunks, which lie in live blocks.
std::optional<Range> find_main_arena(Heap& heap, Range data);

// The heaps of the other arenas within a mapping, which the kernel may have merged with its neighbours.
std::vector<Range> find_arena_heaps(Heap& heap, Range mapping);

struct ThreadDescriptor {
  Range range;
  Range stack;  // with the thread-local storage and the descriptor; empty for the main thread
  bool finished = false;
  bool collected = false;  // joined or detached, so that nobody can ask for its result
};

// Nothing if the memory no longer holds a descriptor.
std::optional<ThreadDescriptor> read_thread_descriptor(Heap& heap, uint64_t thread_pointer);

// Whether the thread may be running a coroutine or a signal handler on a stack that is an array in one of its own
// frames. Frames below its stack pointer are then still alive.
bool may_run_on_carved_stack(Heap& heap, const StoppedThread& thread, Range stack);

// The finished threads whose stacks glibc still has, from the lists that start in the loader's writable data.
std::vector<ThreadDescriptor> find_finished_threads(Heap& heap, Range loader_data);

}  // namespace heapscope::snapshot::glibc
