#include "names/allocator_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "names/names.h"
#include "support/text.h"

namespace heapscope::names {
namespace {

// One of the C library's, with any prefix as in "xstrdup", or a letter and "alloc" as in "palloc".
bool is_allocation_function(std::string_view word) {
  constexpr std::array<std::string_view, 7> kFunctions{"malloc",  "calloc", "realloc", "strdup",
                                                       "strndup", "memdup", "memalign"};
  return std::ranges::any_of(kFunctions, [&](std::string_view name) { return word.ends_with(name); }) ||
         word.substr(1) == "alloc";
}

bool is_allocation_verb(std::string_view word) {
  return (word.ends_with("alloc") || word.ends_with("allocate")) && !word.starts_with("dealloc");
}

}  // namespace

AllocatorHint allocator_hint(std::string_view short_name) {
  if (contains_any(short_name, {"operator new", "__allocating_init"})) return AllocatorHint::kConclusive;
  const std::string lower = absl::AsciiStrToLower(std::string(short_name));
  if (!contains_any(lower, {"alloc", "dup", "memalign"})) return AllocatorHint::kNone;
  const size_t last_part = lower.find_last_of(":.") + 1;
  if (lower.find("allocator") < last_part) return AllocatorHint::kConclusive;

  const std::vector<std::string> words = words_of(short_name.substr(last_part));
  if (words.empty()) return AllocatorHint::kNone;
  // The verb says enough where it has no object, or only memory for one.
  const bool is_plain = words.size() == 1 || words[words.size() - 2].ends_with("mem");
  if (is_allocation_function(words.back()) || (is_plain && (words.back() == "alloc" || words.back() == "allocate")))
    return AllocatorHint::kConclusive;
  if (std::ranges::any_of(words, is_allocation_function)) return AllocatorHint::kMention;
  return std::ranges::any_of(words, is_allocation_verb) ? AllocatorHint::kVerb : AllocatorHint::kNone;
}

}  // namespace heapscope::names
