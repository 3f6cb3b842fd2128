#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "platform/common/memory.h"

// What glibc keeps around a thread's pointer:
//
//   | stack | static thread-local storage | descriptor |
//                                         ^
namespace heapscope::platform::glibc {

// In a thread's descriptor, the same in every version.
inline constexpr uint64_t kThreadListOffset = 704, kDescriptorAlignment = 64;

// From the thread's pointer: to the address of its table of storage, and at most to the end of its stack.
inline constexpr uint64_t kStorageTableOffset = 8, kMostAboveThreadPointer = 65536;

// Nothing if the memory holds no descriptor.
std::optional<Range> descriptor_at(const Memory& memory, uint64_t thread_pointer);
inline uint64_t thread_pointer_for(const Memory& /*memory*/, uint64_t descriptor) { return descriptor; }

// Where that much static thread-local storage lies, of all the memory in `home`.
inline Range static_storage_at(uint64_t thread_pointer, uint64_t size, Range home) {
  return {thread_pointer - std::min(size, thread_pointer - home.begin), thread_pointer};
}

// Whether a thread may be running a coroutine or a signal handler on a stack that is an array in one of its own frames.
// The frames in `below`, under its stack pointer, are then still alive. `words` are those above it.
bool may_run_on_carved_stack(const Memory& memory, Range libc_code, std::span<const uint64_t> words, Range below);

}  // namespace heapscope::platform::glibc
