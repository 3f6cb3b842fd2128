#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heapscope::process {

// Words that a process left with the kernel. For many servers, an epoll set has the only pointer to a connection.
struct KernelReferences {
  std::string holder;  // "an epoll set"
  std::vector<uint64_t> words;
  std::string note;  // for the user, if the kernel has more than it shows
};

// Empty if the process's descriptors cannot be listed.
std::vector<KernelReferences> kernel_references_of(int pid);

}  // namespace heapscope::process
