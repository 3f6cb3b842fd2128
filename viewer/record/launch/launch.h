#pragma once

#include <string>
#include <vector>

#include "record/recording/options.h"

namespace heapscope::record {

struct Outcome {
  std::string trace;    // its path; empty if there is none
  int wait_status = 0;  // of the program, or as a shell gives it for one that cannot be run
  std::string failure;  // why the trace is missing or cut short
};

// Comes before the recorder starts any thread.
void prepare_recorder_process();

// For Recorder::run.
void say_what_is_awaited(const std::vector<int>& pids);

// Runs a program and records it, with its descendants. Throws Error, before it runs, if it could not be recorded.
Outcome record_program(const std::vector<std::string>& command, const Options& options);

// Records the process whose library started this one.
void record_preloaded(const Options& options);

}  // namespace heapscope::record
