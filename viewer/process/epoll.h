#pragma once

#include <cstdint>
#include <vector>

namespace heapscope::objects {

// The words that a process left with the kernel in its epoll sets. For many servers, that is the only pointer to a
// connection. Empty if the process's descriptors cannot be listed.
std::vector<uint64_t> epoll_words(int pid);

}  // namespace heapscope::objects
