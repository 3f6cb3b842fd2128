#pragma once

namespace heapscope::preload {

// Decides what operator new and delete do in this process. `malloc_is_replaced` if calls of malloc pass the hooks by.
void find_next_operators(bool malloc_is_replaced);

}  // namespace heapscope::preload
