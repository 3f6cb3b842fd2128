#pragma once

#include <string>

#include "record/core/listener.h"
#include "record/recording/options.h"
#include "support/descriptor.h"

namespace heapscope::record {

// The process that writes the trace for `record`. It has a session of its own, so that it completes the trace when the
// program's whole group is killed, and so that it can go on recording descendants after `record` has returned.
class RecorderProcess {
 public:
  struct Report {
    int exiting_pid = 0;  // for the caller to reap; 0 if the recording goes on
    bool has_trace = true;
    std::string path;     // of the trace by now; empty if the recorder failed
    std::string failure;  // why the trace is missing or cut short; may be empty if no process joined
  };

  // There must be no other thread.
  RecorderProcess(Descriptor trace, Endpoint endpoint, int program_pid, const Options& options);

  void tell_wait_status(int wait_status) const;  // of the program
  void request_stop() const;

  // The channel is readable once the trace is complete, or descendants have been waited for long enough.
  const Descriptor& channel() const { return channel_; }
  Report take_report() const;

 private:
  int pid_ = 0;
  Descriptor channel_;
};

}  // namespace heapscope::record
