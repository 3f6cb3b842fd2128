#pragma once

#include <string>

#include "support/checks.h"
#include "support/eventually.h"
#include "support/recording.h"

namespace heapscope::test {

inline std::string build_launch_program(const std::string& name) {
  static const Scratch scratch;
  return compile(scratch, source_path("tests/launch/programs/" + name));
}

// See programs/host.c and programs/wrapper.c. Each is built once.
inline const std::string& host() {
  static const std::string program = build_launch_program("host.c");
  return program;
}

inline const std::string& wrapper() {
  static const std::string program = build_launch_program("wrapper.c");
  return program;
}

// The pid that the host printed at its step "say:ready".
inline int ready_pid(const Child& child) {
  child.wait_for_text("ready ");
  const std::string output = child.output();
  return std::stoi(output.substr(output.find("ready ") + std::string("ready ").size()));
}

// As ps prints it; 'Z' also for a process that is gone.
inline char state_of(int pid) {
  const std::string state = run({"ps", "-o", "stat=", "-p", std::to_string(pid)}).output;
  return state.empty() ? 'Z' : state[0];
}

}  // namespace heapscope::test
