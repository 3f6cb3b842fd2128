#include "support/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "support/mapped_memory.h"
#include "support/memory_guard.h"

namespace heapscope {
namespace {

thread_local int single_threaded_scopes = 0;

}  // namespace

SingleThreaded::SingleThreaded() { ++single_threaded_scopes; }
SingleThreaded::~SingleThreaded() { --single_threaded_scopes; }

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kMostThreads = 8;  // beyond this, memory sets the pace
  std::atomic<size_t> next = 0;
  const auto take_parts = [&, measure = MemoryGuard::current()] {
    const MemoryGuard guard(measure);
    for (size_t part = next++; part < count; part = next++) {
      MemoryGuard::require(0);  // the work may be filling room that was reserved earlier
      work(part);
    }
  };
  std::vector<std::future<void>> helpers;
  static const size_t processors = std::thread::hardware_concurrency();  // which reads a file
  const size_t threads = single_threaded_scopes > 0 ? 1 : std::min({count, kMostThreads, processors});
  // With both policies, a thread that cannot be started leaves its parts to the others.
  while (helpers.size() + 1 < threads) helpers.push_back(std::async(take_parts));
  take_parts();
  for (std::future<void>& helper : helpers) helper.get();
}

void fault_in_parallel(void* memory, size_t size) {
  constexpr size_t kPart = 4 << 20;
  if (std::align(kPart, kPart, memory, size) == nullptr) return;
  MemoryGuard::require(size);
  for_each_in_parallel(size / kPart, [&](size_t part) { fault_in(static_cast<char*>(memory) + part * kPart, kPart); });
}

}  // namespace heapscope
