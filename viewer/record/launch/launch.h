#pragma once

#include <string>
#include <vector>

#include "record/recording/options.h"

namespace heapscope::record {

struct Outcome {
  std::string trace;    // its path; empty if there is none
  int wait_status = 0;  // of the program, or as a shell gives it for one that cannot be run
  std::string failure;  // why the trace is missing or cut short

  // The kernel takes a while to free the recorder's memory, which the caller can use to read the trace.
  int exiting_recorder = 0;
  void reap_recorder() const;
};

// "ssh-agent (pid 12), sleep (pid 14)"
std::string process_names(const std::vector<int>& pids);

// For Recorder::run. Once is enough, so it returns false.
bool say_what_is_awaited(const std::vector<int>& pids);

// Runs a program and records it, with its descendants. Throws Error, before it runs, if it could not be recorded.
Outcome record_program(const std::vector<std::string>& command, const Options& options);

// Records the process whose library started this one.
void record_preloaded(const Options& options);

}  // namespace heapscope::record
