#pragma once

#include <functional>

#include "support/descriptor.h"

namespace heapscope::process {

// Runs `work` so that the abstract sockets that it makes belong to the network namespace of a process, as of a
// container or a service with PrivateNetwork. Throws Error if that is not ours and may not be entered.
void in_network_of(int pid, const std::function<void()>& work);

// The root folder of a process for which paths lead to other files than for us, as in a container; else invalid.
Descriptor open_foreign_root(int pid);

}  // namespace heapscope::process
