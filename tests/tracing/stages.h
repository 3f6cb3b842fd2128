#pragma once

#include <string>

#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {

// The program whose arguments say what it does; see programs/stages.c. Built once.
inline const std::string& stages() {
  static const Scratch scratch;
  static const std::string program = compile(scratch, source_path("tests/tracing/programs/stages.c"));
  return program;
}

}  // namespace heapscope::test
