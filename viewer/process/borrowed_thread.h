#pragma once

#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

namespace heapscope::process {

// Code of the process's C library that a call from outside can return to.
struct Gadgets {
  uint64_t system_call = 0;    // syscall; ret
  uint64_t signal_return = 0;  // calls rt_sigreturn
};

// One thread of another process, held with ptrace. It can be made to call functions, and goes on as if nothing had
// happened when this ends. Only the thread that made it may use it. SIGCHLD must be blocked. Failures throw Error.
class BorrowedThread {
 public:
  // Gives null if the thread has ended, or is slow to stop. `gives_up` is asked now and then during any wait.
  static std::unique_ptr<BorrowedThread> stop(int pid, int tid, std::function<bool()> gives_up);
  ~BorrowedThread();
  BorrowedThread(const BorrowedThread&) = delete;

  int tid() const { return tid_; }
  const user_regs_struct& registers() const { return registers_; }  // as the program left them
  user_regs_struct& registers() { return registers_; }              // and as it will get them back
  bool is_taking_signal() const { return signal_ != 0; }

  // Saves the thread's state and gives it a stack of ours, since its own may be small. Comes before all below.
  void take_over(const Gadgets& gadgets);

  uint64_t call(uint64_t function, std::initializer_list<uint64_t> arguments = {});
  uint64_t place(const void* bytes, size_t size);  // copies them to the process, for as long as it is held
  std::string read(uint64_t address, size_t size) const;
  void write(uint64_t address, const void* bytes, size_t size) const;

 private:
  enum class Stop { kInterrupt, kSystemCall, kSignal, kGone, kTimeout };

  BorrowedThread(int pid, int tid, std::function<bool()> gives_up);
  Stop await_stop(bool can_give_up);
  user_regs_struct run_to_system_call(bool can_give_up);
  void jump(uint64_t code, user_regs_struct registers) const;
  int64_t system_call(long number, std::initializer_list<uint64_t> arguments);
  void give_back();

  const int pid_, tid_;
  std::function<bool()> gives_up_;
  user_regs_struct registers_ = {};
  std::vector<std::byte> vector_state_;
  uint64_t signal_mask_ = 0;
  int signal_ = 0;                // that it was about to take
  int last_signal_ = 0;           // of the latest stop
  bool must_stop_later_ = false;  // a SIGSTOP came meanwhile
  bool is_taken_over_ = false;
  bool is_abandoned_ = false;  // in a call, after which it finds its own way back
  Gadgets gadgets_;
  uint64_t memory_ = 0, placed_ = 0, frame_ = 0;
};

}  // namespace heapscope::process
