#include <cerrno>

#include "allocation/allocation.h"
#include "allocation/table.h"

namespace heapscope::preload {
namespace {

[[gnu::always_inline]] inline void* resize(const Caller& caller, void* block, size_t size) {
  return traced_realloc(caller, block, size, size == 0, [&] { return next.realloc(block, size); });
}

}  // namespace

HEAPSCOPE_EXPORT void* malloc(size_t size) noexcept {
  return traced_allocate(this_caller(), size, Contents::kStale, [&] { return next.malloc(size); });
}

HEAPSCOPE_EXPORT void free(void* block) noexcept {
  traced_free(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), block, [&] { next.free(block); });
}

HEAPSCOPE_EXPORT void __libc_free(void* block) noexcept {
  traced_free(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), block, [&] { next.__libc_free(block); });
}

HEAPSCOPE_EXPORT int mallopt(int parameter, int value) noexcept {
  ensure_started();
  if (parameter == M_PERTURB) next.fills_blocks = next.is_glibc && value != 0;
  return next.mallopt(parameter, value);
}

HEAPSCOPE_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return traced_allocate(this_caller(), count * size, Contents::kFilled, [&] { return next.calloc(count, size); });
}

HEAPSCOPE_EXPORT void* realloc(void* block, size_t size) noexcept { return resize(this_caller(), block, size); }

// glibc's would call realloc, and so this library again.
HEAPSCOPE_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  size_t total = 0;
  if (!__builtin_mul_overflow(count, size, &total)) return resize(this_caller(), block, total);
  errno = ENOMEM;
  return nullptr;
}

HEAPSCOPE_EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  int error = 0;
  traced_allocate(this_caller(), size, Contents::kStale, [&] {
    error = next.posix_memalign(result, alignment, size);
    return error == 0 ? *result : nullptr;
  });
  return error;
}

HEAPSCOPE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return traced_allocate(this_caller(), size, Contents::kStale, [&] { return next.aligned_alloc(alignment, size); });
}

HEAPSCOPE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return traced_allocate(this_caller(), size, Contents::kStale, [&] { return next.memalign(alignment, size); });
}

HEAPSCOPE_EXPORT void* valloc(size_t size) noexcept {
  return traced_allocate(this_caller(), size, Contents::kStale, [&] { return next.valloc(size); });
}

// An allocator that lacks pvalloc could not tell the size of glibc's block.
HEAPSCOPE_EXPORT void* pvalloc(size_t size) noexcept {
  return traced_allocate(this_caller(), size, Contents::kStale, [&] {
    const bool is_allocators = next.is_glibc || allocator_code.holds(reinterpret_cast<uintptr_t>(next.pvalloc));
    return is_allocators ? next.pvalloc(size) : next.memalign(kPageSize, page_end(size));
  });
}

}  // namespace heapscope::preload
