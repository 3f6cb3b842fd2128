#pragma once

#include <csignal>

#include "record/launch/signal_thread.h"
#include "record/recorder.h"

namespace heapscope::record {

// Makes `record` stand in for its program: signals to it go on to the program, and it stops when the program does.
class SignalRelay {
 public:
  SignalRelay(int program_pid, Recorder& recorder);

 private:
  void handle(const siginfo_t& info);
  void pass_on(const siginfo_t& info) const;

  int program_pid_;
  Recorder& recorder_;
  bool was_asked_to_stop_ = false;
  SignalThread thread_;
};

}  // namespace heapscope::record
