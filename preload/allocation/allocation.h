#pragma once

#include <cstddef>
#include <cstdint>

#include "allocation/stale_pointers.h"
#include "allocation/usable_part.h"
#include "modes/sampler.h"
#include "session/session.h"

// What it means to allocate, resize and free, for every entry point that does so.
namespace heapscope::preload {

// An allocator may hand out pointers with a tag.
inline uintptr_t address_of_block(const void* block) { return untagged(reinterpret_cast<uintptr_t>(block)); }

enum class Contents : bool { kStale, kFilled };

using protocol::AllocatorFunction;
struct AllocatorCall {
  constexpr AllocatorCall(Contents contents, AllocatorFunction function = AllocatorFunction::kOther)
      : contents(contents), function(function) {}
  constexpr AllocatorCall(AllocatorFunction function)
      : AllocatorCall(function == AllocatorFunction::kCalloc ? Contents::kFilled : Contents::kStale, function) {}

  Contents contents;
  AllocatorFunction function;
};

void notice_loaded_modules(Thread& thread);

[[gnu::always_inline]] inline void record_allocation_inline(Thread& thread, const Caller& caller, void* block,
                                                            size_t size, AllocatorCall call,
                                                            UsableSize linked = nullptr) {
  const Usable usable = usable_part(block, size, linked);
  if (modules.loader.holds(caller.ip)) [[unlikely]]
    notice_loaded_modules(thread);
  const auto extent = protocol::make_extent(address_of_block(block), size, usable.size);
  thread.write_with_stack(protocol::Allocate{extent, protocol::make_request(size, call.function)}, caller);
  // This comes last, because taking a sequence number waits for all earlier stores.
  if (call.contents == Contents::kStale && !usable.is_clean)
    clear_stale_pointers(static_cast<char*>(block), usable.size);
}

void record_allocation(Thread& thread, const Caller& caller, void* block, size_t size, AllocatorCall call,
                       UsableSize linked = nullptr);
void record_loader_free(Thread& thread, void* block);
void notice_untraced_loader_free(void* block);

// `begin_realloc` returns the old block's usable size, for `end_realloc`.
size_t begin_realloc(Thread& thread, void* old_block, UsableSize linked);
void end_realloc(Thread& thread, const Caller& caller, void* block, size_t size, size_t old_usable, bool null_frees,
                 UsableSize linked);

// The parts of the functions above that only the other Modes need. A block must be chosen before its Hook begins.
bool choose_block(uintptr_t return_address, size_t size);
void record_in_mode(Thread& thread, const Caller& caller, void* block, size_t size, AllocatorCall call, bool is_chosen,
                    UsableSize linked = nullptr);
void watch_release(void* block, UsableSize linked);
void* resize_in_mode(const Caller& caller, void* old_block, size_t size, bool null_frees, void* (*resize)(void*),
                     void* with, UsableSize linked);

// True for most allocations of a sampled recording, and then it counts the bytes. Otherwise it changes nothing.
[[gnu::always_inline]] inline bool passes_unsampled(uintptr_t return_address, size_t size) {
  return mode == Mode::kSampled && !modules.loader.holds(return_address) && Sampler::passes_over(size);
}

template <typename Allocate>
[[gnu::always_inline]] inline void* allocate_unrecorded(Allocate allocate) {
  void* block = allocate();
  asm volatile("");  // no tail call, or a hook that the allocator's own tail call reaches would see the program
  return block;
}

template <typename Allocate>
[[gnu::always_inline]] inline void* allocate_in_mode(const Caller& caller, size_t size, AllocatorCall call,
                                                     Allocate allocate, UsableSize linked) {
  if (passes_unsampled(caller.ip, size)) [[likely]]
    return allocate_unrecorded(allocate);
  const bool is_chosen = choose_block(caller.ip, size);
  const Hook hook(caller.ip);
  void* block = allocate();
  if (hook && block != nullptr) record_in_mode(*hook, caller, block, size, call, is_chosen, linked);
  return block;
}

template <typename Allocate>
[[gnu::always_inline]] inline void* traced_allocate(const Caller& caller, size_t size, AllocatorCall call,
                                                    Allocate allocate, UsableSize linked = nullptr) {
  if (mode != Mode::kEveryBlock) [[unlikely]]
    return allocate_in_mode(caller, size, call, allocate, linked);
  const Hook hook(caller.ip);
  void* block = allocate();
  if (hook && block != nullptr) [[likely]]
    record_allocation(*hook, caller, block, size, call, linked);
  return block;
}

template <typename Free>
[[gnu::always_inline]] inline void traced_free(uintptr_t return_address, void* block, Free free,
                                               UsableSize linked = nullptr) {
  if (block == nullptr) return;
  if (mode != Mode::kEveryBlock) [[unlikely]] {
    if (mode != Mode::kSampled) {
      watch_release(block, linked);
    } else if (!sampler.remove(reinterpret_cast<uintptr_t>(block)) && !modules.loader.holds(return_address)) {
      return static_cast<void>(free());
    }
  }
  const Hook hook(return_address);
  if (hook) [[likely]] {
    if (modules.loader.holds(return_address)) [[unlikely]]
      record_loader_free(*hook, block);
    hook->ring.write(protocol::Free{address_of_block(block)});
  } else if (modules.loader.holds(return_address)) {
    notice_untraced_loader_free(block);
  }
  free();
}

// `null_frees` tells what a null result means: that the old block is gone, or that the call failed.
template <typename Resize>
[[gnu::always_inline]] inline void* traced_realloc(const Caller& caller, void* old_block, size_t size, bool null_frees,
                                                   Resize resize, UsableSize linked = nullptr) {
  if (old_block == nullptr) return traced_allocate(caller, size, AllocatorFunction::kRealloc, resize, linked);
  if (mode != Mode::kEveryBlock) [[unlikely]] {
    if (sampler.omits(reinterpret_cast<uintptr_t>(old_block)))
      return allocate_in_mode(caller, size, {Contents::kFilled, AllocatorFunction::kRealloc}, resize, linked);
    Resize copy = resize;  // so that only this path keeps it in memory
    return resize_in_mode(
        Caller(caller), old_block, size, null_frees, [](void* it) { return (*static_cast<Resize*>(it))(); }, &copy,
        linked);
  }
  const Hook hook(caller.ip);
  if (!hook) return resize();
  const size_t old_usable = begin_realloc(*hook, old_block, linked);
  void* block = resize();
  end_realloc(*hook, caller, block, size, old_usable, null_frees, linked);
  return block;
}

}  // namespace heapscope::preload
