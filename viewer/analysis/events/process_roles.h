#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/replay/scope.h"
#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// Processes of one program that do the same job.
struct Role {
  std::string program;  // its file's name
  // A server's forks all have its command line. This tells them apart: the outermost function that most of their
  // allocations go through, and neither their parent's nor those of all their siblings. 0 for a process that is no
  // fork, or has no such function.
  FunctionId function = 0;
  std::vector<trace::ProcessId> processes;  // the highest peak first
};

// The scope's processes, by the highest peak of each role. In a very long trace, the later forks have no function.
std::vector<Role> find_roles(const trace::Reader& reader, const Calls& calls, const Scope& scope);

}  // namespace heapscope::analysis
