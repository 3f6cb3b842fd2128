#include "hooks/other_allocators.h"

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "allocation/allocation.h"

namespace heapscope::preload {
namespace {

// `shape` has a letter for each parameter, up to the last that matters:
//   s size   n count of such sizes   p block   o where the block is stored   - anything else
// or is
//   t  it returns a copy of a text
// and may end in
//   f  a failure frees the block      x  it resizes in place, and returns the usable size
struct EntryPoint {
  const char* name;
  std::string_view shape;
  const char* unthrowing = nullptr;  // what is tried first, for a function that may throw
};

// clang-format off
constexpr EntryPoint kEntryPoints[] = {
    {"free_sized", "p"}, {"free_aligned_sized", "p"}, {"cfree", "p"}, {"reallocf", "psf"},

    {"mallocx", "s"}, {"rallocx", "ps"}, {"xallocx", "psx"}, {"dallocx", "p"}, {"sdallocx", "p"},

    {"tc_malloc", "s"}, {"tc_malloc_skip_new_handler", "s"}, {"tc_calloc", "ns"}, {"tc_realloc", "ps"},
    {"tc_memalign", "-s"}, {"tc_posix_memalign", "o-s"}, {"tc_valloc", "s"}, {"tc_pvalloc", "s"},
    {"tc_new", "s", "tc_malloc"}, {"tc_newarray", "s", "tc_malloc"}, {"tc_new_nothrow", "s"},
    {"tc_newarray_nothrow", "s"}, {"tc_new_aligned_nothrow", "s"}, {"tc_newarray_aligned_nothrow", "s"},
    {"tc_new_aligned", "s", "tc_new_aligned_nothrow"}, {"tc_newarray_aligned", "s", "tc_new_aligned_nothrow"},
    {"tc_free", "p"}, {"tc_cfree", "p"}, {"tc_free_sized", "p"}, {"tc_delete", "p"}, {"tc_delete_sized", "p"},
    {"tc_delete_nothrow", "p"}, {"tc_delete_aligned", "p"}, {"tc_delete_sized_aligned", "p"},
    {"tc_delete_aligned_nothrow", "p"}, {"tc_deletearray", "p"}, {"tc_deletearray_sized", "p"},
    {"tc_deletearray_nothrow", "p"}, {"tc_deletearray_aligned", "p"}, {"tc_deletearray_sized_aligned", "p"},
    {"tc_deletearray_aligned_nothrow", "p"},

    {"mi_malloc", "s"}, {"mi_malloc_small", "s"}, {"mi_zalloc", "s"}, {"mi_zalloc_small", "s"}, {"mi_calloc", "ns"},
    {"mi_mallocn", "ns"}, {"mi_malloc_aligned", "s"}, {"mi_malloc_aligned_at", "s"}, {"mi_zalloc_aligned", "s"},
    {"mi_zalloc_aligned_at", "s"}, {"mi_calloc_aligned", "ns"}, {"mi_calloc_aligned_at", "ns"},
    {"mi_memalign", "-s"}, {"mi_aligned_alloc", "-s"}, {"mi_posix_memalign", "o-s"}, {"mi_valloc", "s"},
    {"mi_pvalloc", "s"}, {"mi_realloc", "ps"}, {"mi_reallocn", "pns"}, {"mi_reallocf", "psf"},
    {"mi_reallocarray", "pns"}, {"mi_rezalloc", "ps"}, {"mi_recalloc", "pns"}, {"mi_realloc_aligned", "ps"},
    {"mi_realloc_aligned_at", "ps"}, {"mi_rezalloc_aligned", "ps"}, {"mi_rezalloc_aligned_at", "ps"},
    {"mi_recalloc_aligned", "pns"}, {"mi_recalloc_aligned_at", "pns"},
    {"mi_new", "s", "mi_malloc"}, {"mi_new_n", "ns", "mi_mallocn"}, {"mi_new_aligned", "s", "mi_malloc_aligned"},
    {"mi_new_nothrow", "s"}, {"mi_new_aligned_nothrow", "s"}, {"mi_new_realloc", "ps", "mi_realloc"},
    {"mi_new_reallocn", "pns", "mi_reallocn"},
    {"mi_aligned_recalloc", "pns"}, {"mi_aligned_offset_recalloc", "pns"},
    {"mi_strdup", "t"}, {"mi_strndup", "t"}, {"mi_heap_strdup", "t"}, {"mi_heap_strndup", "t"},
    {"mi_free", "p"}, {"mi_cfree", "p"}, {"mi_free_size", "p"}, {"mi_free_aligned", "p"}, {"mi_free_size_aligned", "p"},
    {"mi_heap_malloc", "-s"}, {"mi_heap_malloc_small", "-s"}, {"mi_heap_zalloc", "-s"}, {"mi_heap_calloc", "-ns"},
    {"mi_heap_mallocn", "-ns"}, {"mi_heap_malloc_aligned", "-s"}, {"mi_heap_malloc_aligned_at", "-s"},
    {"mi_heap_zalloc_aligned", "-s"}, {"mi_heap_zalloc_aligned_at", "-s"}, {"mi_heap_calloc_aligned", "-ns"},
    {"mi_heap_calloc_aligned_at", "-ns"}, {"mi_heap_realloc", "-ps"}, {"mi_heap_reallocn", "-pns"},
    {"mi_heap_reallocf", "-psf"}, {"mi_heap_rezalloc", "-ps"}, {"mi_heap_recalloc", "-pns"},
    {"mi_heap_realloc_aligned", "-ps"}, {"mi_heap_realloc_aligned_at", "-ps"}, {"mi_heap_rezalloc_aligned", "-ps"},
    {"mi_heap_rezalloc_aligned_at", "-ps"}, {"mi_heap_recalloc_aligned", "-pns"},
    {"mi_heap_recalloc_aligned_at", "-pns"}, {"mi_heap_alloc_new", "-s", "mi_heap_malloc"},
    {"mi_heap_alloc_new_n", "-ns", "mi_heap_mallocn"},
};
// clang-format on

constexpr size_t kEntryPointCount = std::size(kEntryPoints);

// Every parameter of these functions fits one register.
using Arguments = std::array<uintptr_t, 6>;
using AnyFunction = uintptr_t(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

void* originals[kEntryPointCount];
void* unthrowing_originals[kEntryPointCount];

uintptr_t call(void* function, const Arguments& with) {
  return reinterpret_cast<AnyFunction*>(function)(with[0], with[1], with[2], with[3], with[4], with[5]);
}

[[gnu::noinline]] uintptr_t dispatch(size_t index, const Caller& caller, const Arguments& arguments) {
  const EntryPoint& entry = kEntryPoints[index];
  void *old_block = nullptr, **stored = nullptr;
  size_t size = 1;
  for (size_t i = 0; i < entry.shape.size(); ++i) {
    const char letter = entry.shape[i];
    if (letter == 'p') old_block = reinterpret_cast<void*>(arguments[i]);
    if (letter == 'o') stored = reinterpret_cast<void**>(arguments[i]);
    if (letter == 's' || letter == 'n') size *= arguments[i];
  }
  uintptr_t result = 0;
  const auto run = [&]() -> void* {
    result = call(entry.unthrowing != nullptr ? unthrowing_originals[index] : originals[index], arguments);
    if (stored != nullptr) return static_cast<int>(result) == 0 ? *stored : nullptr;
    if (entry.shape.ends_with('x')) return result >= size ? old_block : nullptr;
    return reinterpret_cast<void*>(result);
  };
  if (entry.shape.ends_with('p')) {
    traced_free(caller.ip, old_block, run);
  } else if (entry.shape == "t") {
    const Hook hook(caller.ip);
    auto* text = static_cast<char*>(run());
    if (hook && text != nullptr) {
      const size_t length = std::strlen(text) + 1;
      record_in_mode(*hook, caller, text, length, Contents::kFilled, choose_block(caller.ip, length));
    }
  } else {
    traced_realloc(caller, old_block, size, size == 0 || entry.shape.ends_with('f'), run);
  }
  return result == 0 && entry.unthrowing != nullptr ? call(originals[index], arguments) : result;
}

template <size_t kIndex>
uintptr_t entry_point_hook(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {
  return dispatch(kIndex, this_caller(), {a, b, c, d, e, f});
}

// mimalloc can free a whole heap at once.
void* destroy_heap_original;
void* visit_heap;

void destroy_heap(void* heap) {
  using Visitor = bool(const void* heap, const void* area, void* block, size_t size, void* argument);
  Visitor* const record_free = [](const void*, const void*, void* block, size_t, void* thread) {
    const auto address = reinterpret_cast<uintptr_t>(block);
    if (address != 0 && (mode != Mode::kSampled || sampler.remove(address))) {
      static_cast<Thread*>(thread)->ring.write(protocol::Free{address});
    }
    return true;
  };
  const Hook hook(this_caller().ip);
  if (hook) reinterpret_cast<bool (*)(void*, bool, Visitor*, void*)>(visit_heap)(heap, true, record_free, &*hook);
  reinterpret_cast<void (*)(void*)>(destroy_heap_original)(heap);
}

template <size_t... kIndexes>
void redirect_all(const Image& allocator, std::index_sequence<kIndexes...> /*indexes*/) {
  static const Redirection redirections[] = {
      {kEntryPoints[kIndexes].name, reinterpret_cast<const void*>(entry_point_hook<kIndexes>), &originals[kIndexes]}...,
      {"mi_heap_destroy", reinterpret_cast<const void*>(destroy_heap), &destroy_heap_original}};
  redirect(allocator, redirections);
}

}  // namespace

void hook_own_entry_points(const Image& allocator) {
  for (size_t index = 0; index < kEntryPointCount; ++index) {
    const char* name = kEntryPoints[index].unthrowing;
    if (name != nullptr && originals[index] == nullptr) unthrowing_originals[index] = allocator.address_of(name);
  }
  visit_heap = allocator.address_of("mi_heap_visit_blocks");
  redirect_all(allocator, std::make_index_sequence<kEntryPointCount>());
}

}  // namespace heapscope::preload
