#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

namespace heapscope {

// The kernel does not refuse memory near a limit, but kills something for it. While a guard exists, the large
// allocations of its thread, and of the threads that help that one, throw instead.
class MemoryGuard {
 public:
  using Measure = uint64_t (*)();  // how many more bytes this process can take

  struct Refusal : std::bad_alloc {
    const char* what() const noexcept override { return "there was too little free memory, so it was given up"; }
  };

  // This much is left for what no guard sees: small allocations, those of C libraries, and the kernel's own.
  static constexpr uint64_t kReserve = 4 << 20;

  explicit MemoryGuard(Measure measure);  // a null one guards nothing
  ~MemoryGuard();
  MemoryGuard(const MemoryGuard&) = delete;

  // These concern the calling thread's guard. Without a guard, the room is unlimited.
  static Measure current();
  static uint64_t room();
  static void require(size_t bytes);  // that are about to be written

 private:
  const Measure outer_;
};

}  // namespace heapscope
