#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "support/descriptor.h"

namespace heapscope::test {

using Arguments = std::vector<std::string>;

struct RunOptions {
  std::string folder;     // the working folder; the test's own if empty
  Arguments environment;  // NAME=VALUE, added to the test's own
  std::string input;
  std::chrono::seconds timeout{120};
};

struct Outcome {
  int status = 0;  // as a shell sees it: 128 and the number, for a signal
  std::string output;
  std::string error;
};

// A program that runs beside the test, in a session of its own, with the built heapscope first on its PATH.
// Whatever is left of its process group is killed when it has been waited for, or when the Child goes.
class Child {
 public:
  explicit Child(const Arguments& command, const RunOptions& options = {});
  Child(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }
  void signal(int number) const;

  // What it has written so far.
  std::string output() const;
  std::string error() const;

  // These throw Error after the timeout. The first also does if the program ends without writing the text to either
  // stream.
  void wait_for_text(const std::string& text) const;
  Outcome wait();

 private:
  bool ends_within(std::chrono::milliseconds time) const;
  int reap();

  std::string name_;
  std::chrono::steady_clock::time_point deadline_;
  Descriptor output_;
  Descriptor error_;
  Descriptor process_;
  int pid_ = 0;  // 0 once it is reaped
};

Outcome run(const Arguments& command, const RunOptions& options = {});
Outcome run_shell(const std::string& line, const RunOptions& options = {});

// Returns the output. Throws Error, with what the command said, unless it succeeds.
std::string output_of(const Arguments& command, const RunOptions& options = {});

}  // namespace heapscope::test
