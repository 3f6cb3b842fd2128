#pragma once

#include <functional>

namespace heapscope::process {

// Runs `work` so that the abstract sockets that it makes belong to the network namespace of a process, as of a
// container or a service with PrivateNetwork. Throws Error if that is not ours and may not be entered.
void in_network_of(int pid, const std::function<void()>& work);

}  // namespace heapscope::process
