#include "hooks/operators.h"

#include <algorithm>
#include <new>

#include "allocation/frequent_calls.h"
#include "allocation/table.h"

// The operators of the C++ libraries and of the allocators are all malloc and free, so these hooks call those
// directly. If the program replaces any operator, every one is forwarded, and what reaches malloc is recorded there.
namespace heapscope::preload {
namespace {

using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

// NOLINTBEGIN(bugprone-macro-parentheses)
// X(symbol, parameters, arguments, alignment)
#define HEAPSCOPE_NEW_OPERATORS(X, kind)                                              \
  X(_Zn##kind##m, (size_t size), (size), 0)                                           \
  X(_Zn##kind##mRKSt9nothrow_t, (size_t size, NoThrow tag), (size, tag), 0)           \
  X(_Zn##kind##mSt11align_val_t, (size_t size, Alignment to), (size, to), size_t(to)) \
  X(_Zn##kind##mSt11align_val_tRKSt9nothrow_t, (size_t size, Alignment to, NoThrow tag), (size, to, tag), size_t(to))

#define HEAPSCOPE_DELETE_OPERATORS(X, kind)                                                        \
  X(_Zd##kind##Pv, (void* block), (block), 0)                                                      \
  X(_Zd##kind##Pvm, (void* block, size_t size), (block, size), 0)                                  \
  X(_Zd##kind##PvRKSt9nothrow_t, (void* block, NoThrow tag), (block, tag), 0)                      \
  X(_Zd##kind##PvSt11align_val_t, (void* block, Alignment to), (block, to), 0)                     \
  X(_Zd##kind##PvmSt11align_val_t, (void* block, size_t size, Alignment to), (block, size, to), 0) \
  X(_Zd##kind##PvSt11align_val_tRKSt9nothrow_t, (void* block, Alignment to, NoThrow tag), (block, to, tag), 0)

#define HEAPSCOPE_OPERATORS(NEW, DELETE) \
  HEAPSCOPE_NEW_OPERATORS(NEW, w)        \
  HEAPSCOPE_NEW_OPERATORS(NEW, a) HEAPSCOPE_DELETE_OPERATORS(DELETE, l) HEAPSCOPE_DELETE_OPERATORS(DELETE, a)

#define HEAPSCOPE_INDEX(symbol, ...) k##symbol,
#define HEAPSCOPE_NAME(symbol, ...) #symbol,
enum Operator { HEAPSCOPE_OPERATORS(HEAPSCOPE_INDEX, HEAPSCOPE_INDEX) kOperatorCount };
constexpr const char* kOperatorNames[] = {HEAPSCOPE_OPERATORS(HEAPSCOPE_NAME, HEAPSCOPE_NAME)};

constexpr AllocatorFunction function_of(Operator new_operator) {
  return new_operator < k_Znam ? AllocatorFunction::kNew : AllocatorFunction::kNewArray;
}

void* next_operators[kOperatorCount];
bool operators_are_malloc;
bool allocator_has_operators;

[[gnu::noinline]] bool decide_operators() {
  ensure_started();
  return operators_are_malloc;
}

[[gnu::always_inline]] inline bool is_malloc() { return operators_are_malloc || decide_operators(); }

[[gnu::always_inline]] inline void* try_new(size_t size, size_t alignment, AllocatorFunction function) {
  return frequent_allocate(size, function, [=] {
    const size_t asked = std::max<size_t>(size, 1);
    return alignment == 0 ? next.malloc(asked) : next.memalign(alignment, asked);
  });
}

// After a failure the real operator runs the new handler and throws, outside any Hook. A C++ library's operator then
// comes back through malloc, but an allocator's does not.
[[gnu::noinline]] void* adopt(Caller caller, size_t size, void* block) {
  if (!operators_are_malloc || !allocator_has_operators) return block;
  return traced_allocate(caller, size, Contents::kStale, [&] { return block; });
}

bool is_cxx_library(const link_map* map) {
  const std::string_view name = Image(map).file_name();
  return name.starts_with("libstdc++.so") || name.starts_with("libc++.so") || name.starts_with("libc++abi.so");
}

}  // namespace

#define HEAPSCOPE_NEW(symbol, parameters, arguments, alignment)                                                    \
  HEAPSCOPE_EXPORT void* symbol parameters {                                                                       \
    const auto forward = [&] { return reinterpret_cast<decltype(&symbol)>(next_operators[k##symbol]) arguments; }; \
    if (!is_malloc()) [[unlikely]]                                                                                 \
      return forward();                                                                                            \
    void* block = try_new(size, alignment, function_of(k##symbol));                                                \
    return block != nullptr ? block : adopt(this_caller(), size, forward());                                       \
  }

#define HEAPSCOPE_DELETE(symbol, parameters, arguments, alignment)                     \
  HEAPSCOPE_EXPORT void symbol parameters noexcept {                                   \
    if (!is_malloc()) [[unlikely]]                                                     \
      return reinterpret_cast<decltype(&symbol)>(next_operators[k##symbol]) arguments; \
    frequent_free(block);                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

HEAPSCOPE_OPERATORS(HEAPSCOPE_NEW, HEAPSCOPE_DELETE)

std::span<const Redirection> operator_redirections() {
#define HEAPSCOPE_REDIRECT(symbol, ...) {#symbol, reinterpret_cast<const void*>(&(symbol)), &next_operators[k##symbol]},
  static const Redirection redirections[] = {HEAPSCOPE_OPERATORS(HEAPSCOPE_REDIRECT, HEAPSCOPE_REDIRECT)};
  return std::span(redirections).first(operators_are_malloc ? kOperatorCount : 0);
}

void find_next_operators(const link_map* start, bool malloc_is_replaced) {
  const Image own(Image::own());
  bool all_are_malloc = !malloc_is_replaced;
  for (int index = 0; index < kOperatorCount; ++index) {
    const char* name = kOperatorNames[index];
    const Definition winner = find_definition(name, Image::first());
    next_operators[index] = find_definition(name, start).address;
    // A C++ library that is loaded later keeps its own operators, which may be replaced ones.
    if (next_operators[index] == nullptr) own.republish(name, nullptr);
    if (winner.map == nullptr) continue;
    allocator_has_operators |= winner.map == modules.allocator;
    all_are_malloc &= winner.map == modules.allocator || is_cxx_library(winner.map);
  }
  operators_are_malloc = all_are_malloc;
}

}  // namespace heapscope::preload
