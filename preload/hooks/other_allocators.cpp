#include "hooks/other_allocators.h"

#include <array>
#include <cstring>
#include <cwchar>
#include <string_view>
#include <utility>

#include "allocation/allocation.h"
#include "allocation/table.h"
#include "hooks/entry_point_names.h"

namespace heapscope::preload {
namespace {

struct EntryPoint {
  std::string_view shape;  // see AllocatorVerb
  size_t first_parameter;  // the one that the shape starts at
  void* original;
  void* unthrowing;  // what is tried first, for a function that may throw
};

constexpr size_t kMaxEntryPoints = 256;
constinit EntryPoint entry_points[kMaxEntryPoints] = {};

// Every parameter of these functions fits one register.
using Arguments = std::array<uintptr_t, 6>;
using AnyFunction = uintptr_t(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

uintptr_t call(void* function, const Arguments& with) {
  return reinterpret_cast<AnyFunction*>(function)(with[0], with[1], with[2], with[3], with[4], with[5]);
}

[[gnu::noinline]] uintptr_t dispatch(size_t index, const Caller& caller, const Arguments& arguments) {
  const EntryPoint& entry = entry_points[index];
  void *old_block = nullptr, **stored = nullptr;
  size_t size = 1;
  for (size_t i = 0; i < entry.shape.size(); ++i) {
    const char letter = entry.shape[i];
    const uintptr_t argument = arguments[entry.first_parameter + i];
    if (letter == 'p') old_block = reinterpret_cast<void*>(argument);
    if (letter == 'o' || letter == 'b') stored = reinterpret_cast<void**>(argument);
    if (letter == 'b' && stored != nullptr) old_block = *stored;
    if (letter == 's' || letter == 'n') size *= argument;
  }
  uintptr_t result = 0;
  const auto run = [&]() -> void* {
    result = call(entry.unthrowing != nullptr ? entry.unthrowing : entry.original, arguments);
    if (stored != nullptr) return static_cast<int>(result) == 0 ? *stored : nullptr;
    if (entry.shape.ends_with('x')) return result >= size ? old_block : nullptr;
    return reinterpret_cast<void*>(result);
  };
  if (entry.shape.ends_with('p')) {
    traced_free(caller.ip, old_block, run);
  } else if (entry.shape == "t" || entry.shape == "w") {
    const Hook hook(caller.ip);
    void* text = run();
    if (hook && text != nullptr) {
      const size_t length = entry.shape == "t" ? std::strlen(static_cast<char*>(text)) + 1
                                               : (std::wcslen(static_cast<wchar_t*>(text)) + 1) * sizeof(wchar_t);
      record_in_mode(*hook, caller, text, length, Contents::kFilled, choose_block(caller.ip, length));
    }
  } else {
    traced_realloc(caller, old_block, size, size == 0 || entry.shape.ends_with('f'), run);
  }
  return result == 0 && entry.unthrowing != nullptr ? call(entry.original, arguments) : result;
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
constexpr std::array<AnyFunction*, sizeof...(kIndexes)> hooks_of(std::index_sequence<kIndexes...> /*indexes*/) {
  return {entry_point_hook<kIndexes>...};
}

void* find_joined(const Image& allocator, std::initializer_list<std::string_view> parts) {
  char name[128] = {}, *end = name;
  for (const std::string_view part : parts) {
    end = std::copy_n(part.begin(), std::min<size_t>(part.size(), std::end(name) - 1 - end), end);
  }
  return allocator.address_of(name);
}

Redirection entry_redirections[kMaxEntryPoints];
size_t entry_point_count;

void add_entry_point(const Image& allocator, const char* name) {
  static constexpr auto kHooks = hooks_of(std::make_index_sequence<kMaxEntryPoints>());
  const std::optional<EntryPointName> parsed = parse_entry_point(name);
  // The standard functions have exported hooks.
  if (!parsed || Image(Image::own()).symbol(name) != nullptr || entry_point_count == kMaxEntryPoints) return;
  EntryPoint& entry = entry_points[entry_point_count] = {parsed->verb->shape, parsed->takes_heap ? 1U : 0U};
  if (parsed->may_throw()) {
    entry.unthrowing = find_joined(allocator, {parsed->prefix, parsed->verb->unthrowing, parsed->modifiers});
    if (entry.unthrowing == nullptr) entry.unthrowing = find_joined(allocator, {name, "_nothrow"});
    if (entry.unthrowing == nullptr) return;
  }
  entry_redirections[entry_point_count] = {name, reinterpret_cast<const void*>(kHooks[entry_point_count]),
                                           &entry.original};
  ++entry_point_count;
}

// Before anything is redirected, so that the unthrowing functions are the allocator's own.
void find_entry_points(const Image& allocator) {
  if (next.is_glibc) {  // whose thousands of symbols every process would have to read
    for (const char* name : {"free_sized", "free_aligned_sized"}) add_entry_point(allocator, name);
    return;
  }
  for (const ElfW(Sym) & symbol : allocator.symbols()) {
    if (symbol.st_shndx != SHN_UNDEF) add_entry_point(allocator, allocator.name_of(symbol));
  }
}

}  // namespace

void hook_own_entry_points(const Image& allocator) {
  if (entry_point_count == 0) find_entry_points(allocator);
  redirect(allocator, std::span(entry_redirections, entry_point_count));
  visit_heap = allocator.address_of("mi_heap_visit_blocks");
  const Redirection destroy = {"mi_heap_destroy", reinterpret_cast<const void*>(destroy_heap), &destroy_heap_original};
  redirect(allocator, {&destroy, 1});
}

}  // namespace heapscope::preload
