#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

namespace heapscope::record {

// Keeps the signals that would end or stop the recorder from this thread and those that it starts later.
void block_ending_signals();

inline bool is_request_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

// Hands each of those signals to a function, on a thread of its own.
class SignalThread {
 public:
  explicit SignalThread(std::function<void(const siginfo_t&)> handle);
  ~SignalThread();

 private:
  std::atomic<bool> is_closing_ = false;
  std::thread thread_;
};

// Ends this process by a signal, without a core dump.
[[noreturn]] void die_by_signal(int signal);

}  // namespace heapscope::record
