#include <cstdarg>

#include "allocation/linked_call.h"
#include "allocation/table.h"
#include "session/session.h"

namespace heapscope::preload {
namespace {

bool is_allocator(const Caller& caller) { return allocator_code.holds(caller.ip) || is_in_linked_allocator(caller.ip); }

// An allocator maps memory under its own locks and mostly inside a hook, between that hook's events. Its stack is
// left out: a walk may need the TracerLock, whose holder may be forking and so waiting for the allocator.
template <typename Write>
void with_thread(const Caller& caller, Write write) {
  if (TracerLock::is_held_here()) return;
  Thread* busy = is_allocator(caller) ? busy_thread() : nullptr;
  if (busy != nullptr) return write(*busy);
  if (const Hook hook{}) write(*hook);
}

void record_map(const Caller& caller, void* address, size_t size) {
  with_thread(caller, [&](Thread& thread) {
    protocol::Map map = {reinterpret_cast<uintptr_t>(address), size, protocol::RegionOwner::kProgram};
    if (!is_allocator(caller)) return thread.write_with_stack(map, caller);
    map.owner = protocol::RegionOwner::kAllocator;
    thread.stack.write_without_stack(thread.ring, map);
  });
}

void record_unmap(const Caller& caller, void* address, size_t size) {
  with_thread(caller, [&](Thread& thread) {
    thread.ring.write(protocol::Unmap{reinterpret_cast<uintptr_t>(address), size});
  });
}

void record_call(const Caller& caller, protocol::MemoryFunction function, size_t size) {
  with_thread(caller, [&](Thread& thread) {
    const protocol::MemoryCall call = {function, size};
    if (!is_allocator(caller)) return thread.write_with_stack(call, caller);
    thread.stack.write_without_stack(thread.ring, call);
  });
}

void record_break(const Caller& caller, char* old_end, intptr_t change) {
  if (change > 0) record_map(caller, old_end, change);
  if (change < 0) record_unmap(caller, old_end + change, -change);
  if (change != 0) record_call(caller, protocol::MemoryFunction::kBrk, std::abs(change));
}

[[gnu::always_inline]] inline void* map(void* hint, size_t size, int protection, int flags, int file, off_t offset) {
  ensure_started();
  void* address = next.mmap(hint, size, protection, flags, file, offset);
  if (address == MAP_FAILED) return address;
  record_map(this_caller(), address, page_end(size));
  record_call(this_caller(), protocol::MemoryFunction::kMmap, page_end(size));
  return address;
}

}  // namespace

HEAPSCOPE_EXPORT void* mmap(void* hint, size_t size, int protection, int flags, int file, off_t offset) noexcept {
  return map(hint, size, protection, flags, file, offset);
}

HEAPSCOPE_EXPORT void* mmap64(void* hint, size_t size, int protection, int flags, int file, off_t offset) noexcept {
  return map(hint, size, protection, flags, file, offset);
}

// As with free, the event comes first, or another thread's new mapping at this address could precede it.
HEAPSCOPE_EXPORT int munmap(void* address, size_t size) noexcept {
  ensure_started();
  if (reinterpret_cast<uintptr_t>(address) % page_size() == 0) record_unmap(this_caller(), address, page_end(size));
  const int result = next.munmap(address, size);
  if (result == 0) record_call(this_caller(), protocol::MemoryFunction::kMunmap, page_end(size));
  return result;
}

HEAPSCOPE_EXPORT void* mremap(void* old_address, size_t old_size, size_t size, int flags, ...) noexcept {
  std::va_list rest;
  va_start(rest, flags);
  void* wanted = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  ensure_started();
  const bool unmaps = (flags & MREMAP_DONTUNMAP) == 0 && reinterpret_cast<uintptr_t>(old_address) % page_size() == 0;
  if (unmaps) record_unmap(this_caller(), old_address, page_end(old_size));
  void* address = next.mremap(old_address, old_size, size, flags, wanted);
  if (address != MAP_FAILED) {
    record_map(this_caller(), address, page_end(size));
    record_call(this_caller(), protocol::MemoryFunction::kMremap, page_end(size));
  } else if (unmaps && errno != EFAULT) {
    record_map(this_caller(), old_address, page_end(old_size));
  }
  return address;
}

HEAPSCOPE_EXPORT void* sbrk(intptr_t change) noexcept {
  ensure_started();
  auto* old_end = static_cast<char*>(next.sbrk(change));
  if (old_end != MAP_FAILED) record_break(this_caller(), old_end, change);
  return old_end;
}

HEAPSCOPE_EXPORT int brk(void* end) noexcept {
  ensure_started();
  auto* old_end = static_cast<char*>(next.sbrk(0));
  const int result = next.brk(end);
  if (result == 0) record_break(this_caller(), old_end, static_cast<char*>(next.sbrk(0)) - old_end);
  return result;
}

HEAPSCOPE_EXPORT int madvise(void* address, size_t size, int advice) noexcept {
  ensure_started();
  const int result = next.madvise(address, size, advice);
  const bool gives_back =
      advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE || advice == MADV_PAGEOUT;
  if (result == 0 && gives_back) record_call(this_caller(), protocol::MemoryFunction::kMadvise, page_end(size));
  return result;
}

}  // namespace heapscope::preload
