#pragma once

#include "allocation/allocation.h"

// traced_allocate and traced_free for the few hooks that programs call millions of times. The usual cases are compiled
// into the hook, and all others are left to a separate function. With both in one, the compiler saves and restores so
// many registers that a call takes a third more instructions.
namespace heapscope::preload {

// `allocate` and `free` should capture by value, so that the hook's arguments can stay in registers.
template <typename Allocate>
[[gnu::noinline]] void* allocate_unusually(Caller caller, size_t size, AllocatorFunction function, Allocate allocate) {
  return traced_allocate(caller, size, function, allocate);
}

template <typename Free>
[[gnu::noinline]] void free_unusually(uintptr_t return_address, void* block, Free free) {
  traced_free(return_address, block, free);
}

template <typename Allocate>
[[gnu::always_inline]] inline void* frequent_allocate(size_t size, AllocatorFunction function, Allocate allocate) {
  Thread* const thread = mode == Mode::kEveryBlock ? ready_thread() : nullptr;
  if (thread == nullptr) [[unlikely]] {
    if (passes_unsampled(this_caller().ip, size)) return allocate_unrecorded(allocate);
    return allocate_unusually(this_caller(), size, function, allocate);
  }
  const Hook hook(*thread);
  void* const block = allocate();
  if (block != nullptr) [[likely]]
    record_allocation_inline(*thread, this_caller(), block, size, function);
  return block;
}

[[gnu::always_inline]] inline void frequent_free(void* block) {
  if (block == nullptr) return;
  const auto return_address = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  const bool is_loader = modules.loader.holds(return_address);
  Thread* const thread = mode == Mode::kEveryBlock && !is_loader ? ready_thread() : nullptr;
  if (thread == nullptr) [[unlikely]] {
    if (!is_loader && sampler.omits(reinterpret_cast<uintptr_t>(block))) return next.free(block);
    return free_unusually(return_address, block, [=] { next.free(block); });
  }
  const Hook hook(*thread);
  thread->ring.write(protocol::Free{address_of_block(block)});
  next.free(block);
}

}  // namespace heapscope::preload
