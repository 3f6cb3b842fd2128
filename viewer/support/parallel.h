#pragma once

#include <cstddef>
#include <functional>

namespace heapscope {

// Calls `work(part)` once for each part below `count`, on the calling thread and on a few more, and returns when all
// calls have. Parts start in order. If any throws, one of the exceptions is rethrown.
void for_each_in_parallel(size_t count, const std::function<void(size_t part)>& work);

}  // namespace heapscope
