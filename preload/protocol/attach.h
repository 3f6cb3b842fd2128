#pragma once

#include <cstdint>

#include "protocol/handshake.h"

// How `heapscope attach` makes a running process join a recording. It borrows one thread, has it load the library, and
// calls `AttachResult heapscope_attach(AttachStep, AttachExchange*)` on it for each step.
namespace heapscope::protocol {

inline constexpr char kAttachFunction[] = "heapscope_attach";

enum class AttachStep : long {
  kPrepare,  // may wait for locks, so the other threads run
  kJoin,     // waits for no thread: the others are stopped, none of them in the library's own code
  kFinish,   // the others run again
};

// The recorder gives the connection. In kPrepare, a library that was loaded late fills in the rest.
struct AttachExchange {
  struct Addresses {
    uint64_t begin, size;
  };
  struct HookedFunction {
    uint64_t original, hook;
  };

  Connection connection;
  Addresses library, loader;
  HookedFunction allocator[64];  // up to the first without an original
};

// A result comes back as the number of a system call, so none of these is a valid call's number.
enum class AttachResult : long { kDone = 0x10000, kBusy, kAlreadyTraced, kUnreachable };

}  // namespace heapscope::protocol
