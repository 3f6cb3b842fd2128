#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "common/preloading.h"

// jemalloc, tcmalloc and mimalloc have well over a hundred entry points, and each release adds some. Their names say
// what they do:
//
//   [mi_ | tc_]  [heap_ | theap_]  [u]  verb  [_modifier]...
//
// A heap is the first parameter. `u` and the modifiers only add parameters after those that matter.
namespace heapscope::protocol {

// `shape` has a letter for each parameter, up to the last that matters:
//   s size   n count of such sizes   p block   o where the block is stored   b both of these   - anything else
// and may end in
//   f  a failure frees the block      x  it resizes in place, and returns the usable size
// or is
//   t  it returns a copy of a text    w  or of a wide one
struct AllocatorVerb {
  std::string_view word, shape;
  bool needs_prefix = true;     // whether the bare word could mean something else
  std::string_view unthrowing;  // for a function that may throw, the verb that does the same without
};

inline constexpr std::string_view kDestroysHeap = "d";  // the shape of mi_heap_destroy

// A verb is listed before any other that is a prefix of it.
// clang-format off
inline constexpr AllocatorVerb kAllocatorVerbs[] = {
    {"malloc", "s"}, {"zalloc", "s"}, {"valloc", "s"}, {"pvalloc", "s"}, {"calloc", "ns"}, {"mallocn", "ns"},
    {"memalign", "-s"}, {"aligned_alloc", "-s"}, {"posix_memalign", "o-s"},
    {"realloc", "ps"}, {"rezalloc", "ps"}, {"expand", "ps"}, {"reallocn", "pns"}, {"reallocarray", "pns"},
    {"recalloc", "pns"}, {"aligned_recalloc", "pns"}, {"aligned_offset_recalloc", "pns"},
    {"reallocf", "psf", false}, {"reallocarr", "bns", false},
    {"strdup", "t", false}, {"strndup", "t", false}, {"mbsdup", "t"}, {"wcsdup", "w", false},
    {"free", "p", false}, {"cfree", "p", false}, {"vfree", "p", false}, {"delete", "p"}, {"deletearray", "p"},
    {"mallocx", "s", false}, {"rallocx", "ps", false}, {"xallocx", "psx", false},
    {"dallocx", "p", false}, {"sdallocx", "p", false},
    {"new_realloc", "ps", true, "realloc"}, {"new_reallocn", "pns", true, "reallocn"}, {"new_n", "ns", true, "calloc"},
    {"new", "s", true, "malloc"}, {"newarray", "s", true, "malloc"},
    {"alloc_new_n", "ns", true, "calloc"}, {"alloc_new", "s", true, "malloc"},
};
// clang-format on

struct EntryPointName {
  std::string_view prefix;  // up to the verb
  const AllocatorVerb* verb;
  std::string_view modifiers;
  bool takes_heap;

  constexpr bool may_throw() const { return !verb->unthrowing.empty() && !modifiers.ends_with("_nothrow"); }
};

// An unknown word makes it another function, such as mi_malloc_usable_size or tc_malloc_stats.
constexpr bool are_modifiers(std::string_view words, bool of_free) {
  constexpr std::string_view kModifiers[] = {"",      "aligned", "at",   "small", "nothrow",
                                             "local", "nonnull", "skip", "new",   "handler"};
  return (words.empty() || words.front() == '_') && !any_entry(words, "_", [&](std::string_view word) {
           const bool tells_size = of_free && (word == "size" || word == "sized");
           return !tells_size && std::find(std::begin(kModifiers), std::end(kModifiers), word) == std::end(kModifiers);
         });
}

// Nothing if the function does not allocate, resize or free a block.
constexpr std::optional<EntryPointName> parse_entry_point(std::string_view name) {
  std::string_view rest = name;
  const auto skip = [&](std::string_view start) {
    return rest.starts_with(start) && (rest.remove_prefix(start.size()), true);
  };
  const bool has_prefix = skip("mi_") || skip("tc_");
  const bool takes_heap = has_prefix && (skip("heap_") || skip("theap_"));
  const std::string_view prefix(name.data(), name.size() - rest.size());
  if (has_prefix) skip("u");
  for (const AllocatorVerb& verb : kAllocatorVerbs) {
    if (!rest.starts_with(verb.word) || (verb.needs_prefix && !has_prefix)) continue;
    // These make and end the heap itself. And mimalloc has no mi_delete, but other libraries have.
    if (takes_heap ? verb.word == "new" || verb.shape == "p" : prefix == "mi_" && verb.word == "delete") continue;
    const std::string_view modifiers(rest.begin() + verb.word.size(), rest.end());
    if (are_modifiers(modifiers, verb.shape == "p")) return EntryPointName{prefix, &verb, modifiers, takes_heap};
  }
  return std::nullopt;
}

}  // namespace heapscope::protocol
