#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "process/held_thread.h"

namespace heapscope::process {

// Makes a stopped thread, which must not be about to take a signal, do system calls and call functions. It goes on as
// if nothing had happened when this ends. Failures throw Error.
class BorrowedThread {
 public:
  // `gives_up` is asked now and then during any wait, but only a function's call is ever given up.
  BorrowedThread(HeldThread& thread, const Gadgets& gadgets, std::function<bool()> gives_up);
  ~BorrowedThread();
  BorrowedThread(const BorrowedThread&) = delete;

  int64_t system_call(const platform::SystemCall& call);

  // The id, as we see it, of the process that the last system call made; 0 if it made none. Ptrace holds it from birth.
  int take_child() { return std::exchange(child_, 0); }

  // Gives the thread a stack of ours, since its own may be small. Call it before any of the functions below.
  void lend_stack();

  uint64_t call(uint64_t function, std::array<uint64_t, 2> arguments = {});
  uint64_t place(const void* bytes, size_t size);  // copies them to the process, for as long as it is held
  std::string read(uint64_t address, size_t size) const;
  void write(uint64_t address, const void* bytes, size_t size) const;

 private:
  platform::Registers run_to_system_call(bool can_give_up);
  void leave_restartable_sequence();

  HeldThread& thread_;
  const int tid_;
  const Gadgets gadgets_;
  std::function<bool()> gives_up_;
  const uint64_t signal_mask_;
  const std::vector<std::byte> vector_state_;  // even a system call may clear a part of it
  std::optional<RecoveryFrame> recovery_frame_;
  int child_ = 0;
  bool must_stop_later_ = false;  // a SIGSTOP came meanwhile
  uint64_t memory_ = 0, placed_ = 0, frame_ = 0;
};

}  // namespace heapscope::process
