#pragma once

namespace heapscope::preload {

void register_fork_handlers();

}  // namespace heapscope::preload
