#pragma once

// How `heapscope attach` makes a running process join a recording. It borrows one thread, has it load the library, and
// calls `AttachResult heapscope_attach(AttachStep, const Connection*)` on it for each step.
namespace heapscope::protocol {

inline constexpr char kAttachFunction[] = "heapscope_attach";

enum class AttachStep : long {
  kPrepare,  // may wait for locks, so the other threads run
  kJoin,     // waits for no thread: the others stand still, none of them in the library's own code
  kFinish,   // the others run again
};

// A result comes back as the number of a system call, so none of these is one.
enum class AttachResult : long { kDone = 0x10000, kBusy, kAlreadyTraced, kUnreachable };

}  // namespace heapscope::protocol
