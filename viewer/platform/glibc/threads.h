#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "platform/common/memory.h"
#include "platform/native/thread_layout.h"

namespace heapscope::platform::glibc {

// A `struct pthread`. Its address is the thread's pthread_t.
struct Thread {
  enum class State : uint8_t {
    kRunning,
    kJoinable,   // it has ended, and glibc keeps its result and its stack until it is joined
    kCollected,  // it was joined or is detached, and glibc keeps its stack for the next thread
  };

  Range descriptor;
  Range stack;                 // with its guard, the thread-local storage and the descriptor; empty for the main thread
  uint64_t storage_table = 0;  // a pointer into the block that pthread_create allocated: the DTV
  State state = State::kRunning;
  bool has_supplied_stack = false;  // the program gave it one
};

struct ThreadLists {
  std::vector<Thread> threads;
  std::vector<Range> links;  // the words that chain the descriptors together, and so are nobody's handle
};

// Nothing if the memory holds no descriptor. Only the lists show the thread's state, and who owns its stack.
std::optional<Thread> read_thread(const Memory& memory, uint64_t thread_pointer);

// Every thread that has a stack. Nothing if the lists are not in this data of the loader.
std::optional<ThreadLists> read_thread_lists(const Memory& memory, Range loader_data);

// The same before glibc 2.33, where the lists are in the data of libpthread.
std::optional<ThreadLists> read_thread_lists_of_libpthread(const Memory& memory, Range data);

}  // namespace heapscope::platform::glibc
