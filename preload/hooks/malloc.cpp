#include <cerrno>

#include "allocation/frequent_calls.h"
#include "allocation/table.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

[[gnu::noinline]] void* resize(Caller caller, void* block, size_t size) {
  return traced_realloc(caller, block, size, size == 0, [&] { return next.realloc(block, size); });
}

// Whether a function behind a hook belongs to the allocator that serves malloc, which alone can tell a block's size.
template <typename Function>
bool is_allocators(Function* function) {
  return next.is_glibc || allocator_code.holds(reinterpret_cast<uintptr_t>(function));
}

// For __libc_malloc and the like. An allocator that only wraps glibc's calls them too, for blocks that are recorded.
template <typename Function>
bool is_beside_allocator(Function*& function, uintptr_t return_address) {
  ensure_started();
  if (is_allocators(function)) return false;
  static std::atomic<int> told_for_pid;
  if (!allocator_code.holds(return_address) && !own_code.holds(return_address) &&
      told_for_pid.exchange(recorder_link.pid()) != recorder_link.pid()) {
    emit(protocol::Note{protocol::Severity::kMissed},
         "it uses __libc_malloc or a related function beside another allocator, and those blocks are not seen");
  }
  return true;
}

template <typename Function, typename... Arguments>
[[gnu::always_inline]] inline void* allocate_in_libc(Function*& function, size_t size, Contents contents,
                                                     Arguments... arguments) {
  const Caller caller = this_caller();
  if (is_beside_allocator(function, caller.ip)) return function(arguments...);
  return traced_allocate(caller, size, contents, [&] { return function(arguments...); });
}

}  // namespace

HEAPSCOPE_EXPORT void* malloc(size_t size) noexcept {
  return frequent_allocate(size, AllocatorFunction::kMalloc, [=] { return next.malloc(size); });
}

HEAPSCOPE_EXPORT void free(void* block) noexcept { frequent_free(block); }

HEAPSCOPE_EXPORT int mallopt(int parameter, int value) noexcept {
  ensure_started();
  if (parameter == M_PERTURB) next.fills_blocks = next.is_glibc && value != 0;
  return next.mallopt(parameter, value);
}

HEAPSCOPE_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return frequent_allocate(count * size, AllocatorFunction::kCalloc, [=] { return next.calloc(count, size); });
}

HEAPSCOPE_EXPORT void* realloc(void* block, size_t size) noexcept {
  if (block != nullptr) return resize(this_caller(), block, size);
  return frequent_allocate(size, AllocatorFunction::kRealloc, [=] { return next.realloc(nullptr, size); });
}

// glibc's reallocarray would call realloc, and so enter this library again, unless the block is another allocator's.
HEAPSCOPE_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  ensure_started();
  if (next.has_rival) return next.reallocarray(block, count, size);
  size_t total = 0;
  if (!__builtin_mul_overflow(count, size, &total)) return resize(this_caller(), block, total);
  errno = ENOMEM;
  return nullptr;
}

HEAPSCOPE_EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  int error = 0;
  traced_allocate(this_caller(), size, AllocatorFunction::kPosixMemalign, [&] {
    error = next.posix_memalign(result, alignment, size);
    return error == 0 ? *result : nullptr;
  });
  return error;
}

HEAPSCOPE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return traced_allocate(this_caller(), size, AllocatorFunction::kAlignedAlloc,
                         [&] { return next.aligned_alloc(alignment, size); });
}

HEAPSCOPE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return traced_allocate(this_caller(), size, AllocatorFunction::kMemalign,
                         [&] { return next.memalign(alignment, size); });
}

HEAPSCOPE_EXPORT void* valloc(size_t size) noexcept {
  return traced_allocate(this_caller(), size, AllocatorFunction::kValloc, [&] { return next.valloc(size); });
}

// An allocator that lacks pvalloc could not tell the size of glibc's block.
HEAPSCOPE_EXPORT void* pvalloc(size_t size) noexcept {
  return traced_allocate(this_caller(), size, AllocatorFunction::kPvalloc, [&] {
    return is_allocators(next.pvalloc) ? next.pvalloc(size) : next.memalign(page_size(), page_end(size));
  });
}

HEAPSCOPE_EXPORT void* __libc_malloc(size_t size) noexcept {
  return allocate_in_libc(next.__libc_malloc, size, Contents::kStale, size);
}

HEAPSCOPE_EXPORT void* __libc_calloc(size_t count, size_t size) noexcept {
  return allocate_in_libc(next.__libc_calloc, count * size, Contents::kFilled, count, size);
}

HEAPSCOPE_EXPORT void* __libc_memalign(size_t alignment, size_t size) noexcept {
  return allocate_in_libc(next.__libc_memalign, size, Contents::kStale, alignment, size);
}

HEAPSCOPE_EXPORT void* __libc_valloc(size_t size) noexcept {
  return allocate_in_libc(next.__libc_valloc, size, Contents::kStale, size);
}

HEAPSCOPE_EXPORT void* __libc_pvalloc(size_t size) noexcept {
  return allocate_in_libc(next.__libc_pvalloc, size, Contents::kStale, size);
}

HEAPSCOPE_EXPORT void* __libc_realloc(void* block, size_t size) noexcept {
  const Caller caller = this_caller();
  const auto call = [&] { return next.__libc_realloc(block, size); };
  return is_beside_allocator(next.__libc_realloc, caller.ip) ? call()
                                                             : traced_realloc(caller, block, size, size == 0, call);
}

HEAPSCOPE_EXPORT void __libc_free(void* block) noexcept {
  traced_free(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), block, [&] { next.__libc_free(block); });
}

}  // namespace heapscope::preload
