#pragma once

#include <cstddef>
#include <cstdint>

#include "session/session.h"

// What it means to allocate, resize and free, for every entry point that does so.
namespace heapscope::preload {

enum class Contents : bool { kStale, kFilled };

void record_allocation(Thread& thread, const Caller& caller, void* block, size_t size, Contents contents);
void record_loader_free(Thread& thread, void* block);

// `begin_realloc` returns the old block's usable size, for `end_realloc`.
size_t begin_realloc(Thread& thread, void* old_block);
void end_realloc(Thread& thread, const Caller& caller, void* block, size_t size, size_t old_usable, bool null_frees);

template <typename Allocate>
[[gnu::always_inline]] inline void* traced_allocate(const Caller& caller, size_t size, Contents contents,
                                                    Allocate allocate) {
  const Hook hook(caller.ip);
  void* block = allocate();
  if (hook && block != nullptr) [[likely]]
    record_allocation(*hook, caller, block, size, contents);
  return block;
}

template <typename Free>
[[gnu::always_inline]] inline void traced_free(uintptr_t return_address, void* block, Free free) {
  if (block == nullptr) return;
  const Hook hook(return_address);
  if (hook) [[likely]] {
    if (modules.loader.holds(return_address)) [[unlikely]]
      record_loader_free(*hook, block);
    hook->ring.write(protocol::Free{reinterpret_cast<uintptr_t>(block)});
  }
  free();
}

// `null_frees` tells what a null result means: that the old block is gone, or that the call failed.
template <typename Resize>
[[gnu::always_inline]] inline void* traced_realloc(const Caller& caller, void* old_block, size_t size, bool null_frees,
                                                   Resize resize) {
  if (old_block == nullptr) return traced_allocate(caller, size, Contents::kStale, resize);
  const Hook hook(caller.ip);
  if (!hook) return resize();
  const size_t old_usable = begin_realloc(*hook, old_block);
  void* block = resize();
  end_realloc(*hook, caller, block, size, old_usable, null_frees);
  return block;
}

}  // namespace heapscope::preload
