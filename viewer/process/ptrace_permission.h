#pragma once

#include <string>

namespace heapscope::process {

// Whether our own seccomp filter, if there is one, lets us call ptrace without being killed.
bool may_call_ptrace();

// Why ptrace was refused for this process, and what to do about it.
std::string why_ptrace_is_refused(int pid);

}  // namespace heapscope::process
