#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace heapscope {

// Calls `work(part)` once for each part below `count`, on the calling thread and on a few more, and returns when all
// calls have. Parts start in order. If any throws, one of the exceptions is rethrown.
void for_each_in_parallel(size_t count, const std::function<void(size_t part)>& work);

// The same for `produce(part)`. Its results are passed to `consume` one at a time, in the order of their parts.
template <typename Produce, typename Consume>
void produce_in_parallel(size_t count, Produce produce, Consume consume) {
  std::vector<std::optional<decltype(produce(0))>> ready(count);
  size_t next = 0;
  std::mutex mutex;
  for_each_in_parallel(count, [&](size_t part) {
    auto result = produce(part);
    const std::lock_guard lock(mutex);
    ready[part] = std::move(result);
    while (next < count && ready[next]) consume(*std::exchange(ready[next++], std::nullopt));
  });
}

// While one exists, its thread does all parts itself. For small work, starting a thread costs more than it saves.
class SingleThreaded {
 public:
  SingleThreaded();
  ~SingleThreaded();
  SingleThreaded(const SingleThreaded&) = delete;
};

void fault_in_parallel(void* memory, size_t size);

// Reserves room that is sure to be filled. Getting fresh pages from the kernel can take longer than filling them.
template <typename T>
void reserve_in_parallel(std::vector<T>& items, size_t count) {
  items.reserve(count);
  fault_in_parallel(items.data(), count * sizeof(T));
}

}  // namespace heapscope
