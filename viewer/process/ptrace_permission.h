#pragma once

#include <string>

namespace heapscope::process {

// Why ptrace was refused for this process, and what to do about it.
std::string why_ptrace_is_refused(int pid);

}  // namespace heapscope::process
