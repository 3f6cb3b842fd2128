#include "analysis/policy/suppressions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "names/mangling.h"
#include "names/names.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

// LeakSanitizer's patterns match anywhere in a name, unless ^ or $ anchors them.
std::string sanitizer_glob(std::string_view pattern) {
  const bool at_start = pattern.starts_with('^');
  pattern.remove_prefix(at_start);
  const bool at_end = pattern.ends_with('$');
  pattern.remove_suffix(at_end);
  return fmt::format("{}{}{}", at_start ? "" : "*", pattern, at_end ? "" : "*");
}

// LeakSanitizer sees a function's parameters, and a name from debug information has none: "add(int)" matches "add".
std::string glob_without_parameters(std::string_view pattern) {
  size_t open = pattern.find('(');
  while (open != pattern.npos &&
         (pattern.substr(open).starts_with("(anon") || pattern.substr(open).starts_with("()("))) {
    open = pattern.find('(', open + 1);
  }
  const bool has_name = open != pattern.npos && pattern.substr(0, open).find_first_not_of("^*") != pattern.npos;
  return sanitizer_glob(has_name ? fmt::format("{}$", pattern.substr(0, open)) : std::string(pattern));
}

// LeakSanitizer's stacks begin with the allocator's function, which GCC's calls __interceptor_malloc.
bool matches_allocator_call(const trace::Catalog& catalog, std::string_view pattern, trace::FrameId innermost) {
  const std::string glob = absl::StrReplaceAll(glob_without_parameters(pattern), {{"__interceptor_", ""}});
  return std::ranges::any_of(catalog.allocator_calls, [&](const trace::Catalog::AllocatorCall& call) {
    return call.frame == innermost && glob_matches(glob, call.function);
  });
}

// Every stack ends in the C library, which starts the program or the thread. LeakSanitizer follows frame pointers and
// seldom gets that far, so the library's name stands only for what it allocates or calls back.
bool matches_any_frame(const trace::Catalog& catalog, std::string_view pattern, const std::vector<const Call*>& stack) {
  if (!stack.empty() && matches_allocator_call(catalog, pattern, stack.front()->frame)) return true;
  const auto is_in_libc = [&](const Call* call) {
    return names::is_file_of(names::Library::kC, catalog.modules[call->module].path);
  };
  // The executable's _start comes before them, with or without a name.
  auto start_up = stack.end() - (stack.size() > 1 && is_in_libc(stack.end()[-2]));
  while (start_up - stack.begin() > 1 && is_in_libc(start_up[-1])) --start_up;
  const std::string glob = sanitizer_glob(pattern), bare_glob = glob_without_parameters(pattern);
  return std::any_of(stack.begin(), stack.end(),
                     [&](const Call* call) {
                       return glob_matches(glob, catalog.text(call->location.function)) ||
                              glob_matches(bare_glob, catalog.text(call->location.function));
                     }) ||
         std::any_of(stack.begin(), start_up, [&](const Call* call) {
           return glob_matches(glob, catalog.text(call->location.file)) ||
                  glob_matches(glob, catalog.modules[call->module].path);
         });
}

bool is_identifier_letter(std::string_view text, size_t at) {
  return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
}

// A mangled name with wildcards cannot be demangled, but it spells its identifiers: "_ZN5Cache3add*" has Cache and add.
bool has_mangled_identifiers(std::string_view pattern, std::string_view function) {
  size_t from = 0;
  for (size_t at = 0; (at = pattern.find_first_of("123456789", at)) != pattern.npos;) {
    const char letter_before = at > 0 ? pattern[at - 1] : ' ';
    size_t length = 0;
    at = std::from_chars(pattern.data() + at, pattern.data() + pattern.size(), length).ptr - pattern.data();
    std::string_view word = pattern.substr(at, length);
    word = word.substr(0, word.find_first_of("*?"));
    const bool is_constructor_or_reference = length <= 3 &&
                                             std::string_view("CDST").find(letter_before) != pattern.npos &&
                                             (word.empty() || word[0] == 'E' || word[0] == '_' || word[0] == 'I');
    if (word.empty() || is_constructor_or_reference) continue;
    at += word.size();
    do {
      from = function.find(word, from);
      if (from == function.npos) return false;
      from += word.size();
    } while (is_identifier_letter(function, from - word.size() - 1) ||
             (word.size() == length && is_identifier_letter(function, from)));
  }
  return from > 0;
}

// Brackets also occur in "(anonymous namespace)::f", "f<(Policy)2>" and "operator()".
bool has_parameters(std::string_view function) {
  const size_t last = function.find_last_of(")>:");
  return last != function.npos && function[last] == ')' && !function.ends_with("operator()");
}

// Valgrind's patterns are of mangled names, and a trace holds demangled ones. Of an inlined function, Valgrind knows
// only the last part of the name.
bool matches_symbol(std::string_view pattern, std::string_view function, bool is_inlined) {
  pattern = pattern.substr(0, pattern.find('@'));
  if (function.empty()) return glob_matches(pattern, "???");
  if (glob_matches(pattern, function)) return true;
  if (pattern == "clone" && function.ends_with("clone3")) return true;  // under Valgrind, glibc uses the older call
  if (pattern == "(below main)") return function.starts_with("__libc_start");
  if (is_inlined && !pattern.starts_with("_Z") &&
      glob_matches("*::" + names::short_function(pattern), "::" + names::short_function(function))) {
    return true;
  }
  if (function.starts_with("__") &&
      function.find("::") == function.npos) {  // glibc's inner names: __GI___strdup for strdup
    const std::string_view alias = function.substr(function.starts_with("__GI_") ? 5 : 0);
    return glob_matches(pattern, alias) ||
           glob_matches(pattern, alias.substr(std::min(alias.find_first_not_of('_'), alias.size())));
  }
  if (pattern.find_first_of("*?") != pattern.npos) {
    const bool is_mangled =
        pattern.starts_with("_Z") || (pattern.size() > 1 && pattern[0] == '*' && absl::ascii_isdigit(pattern[1]));
    return is_mangled && has_mangled_identifiers(pattern, function);
  }
  if (!pattern.starts_with("_Z")) return names::short_function(function) == pattern;
  const std::optional<std::string> demangled = names::demangle_cpp_with_parameters(pattern);
  if (!demangled) return false;
  return has_parameters(function) ? function == *demangled
                                  : names::short_function(function) == names::short_function(*demangled);
}

// Valgrind names a library's real file, /usr/lib/libz.so.1.2.13, and a trace the link that was loaded, /lib/libz.so.1.
bool matches_object(std::string_view pattern, const std::string& path) {
  while (!glob_matches(pattern, path) && !glob_matches(pattern, "/usr" + path)) {
    const size_t dot = pattern.find_last_not_of("0123456789*");
    if (dot == pattern.npos || pattern[dot] != '.' || pattern.substr(0, dot).find(".so") == pattern.npos) return false;
    pattern = pattern.substr(0, dot);
  }
  return true;
}

bool matches_frame(const Calls& calls, std::string_view pattern, const Call& call) {
  const trace::Catalog& catalog = calls.catalog();
  const bool is_inlined = &call != &calls.of_frame(call.frame).back();
  const std::string_view value = pattern.substr(4);
  if (pattern.starts_with("fun:")) return matches_symbol(value, catalog.text(call.location.function), is_inlined);
  if (pattern.starts_with("obj:")) return matches_object(value, catalog.modules[call.module].path);
  const std::string_view file = base_name(catalog.text(call.location.file));
  return glob_matches(value, file) || glob_matches(value, fmt::format("{}:{}", file, call.location.line));
}

// Valgrind's stacks begin with the allocating function. A trace does not say which it was, so any will do.
bool matches_allocator(std::string_view pattern) {
  const std::string_view value = pattern.substr(4);
  if (pattern.starts_with("obj:")) return value == "*" || value.find("vgpreload") != value.npos;
  if (pattern.starts_with("src:")) return value.starts_with("vg_replace_malloc.c");
  constexpr std::string_view kAllocators[] = {"malloc",        "calloc", "realloc", "memalign", "posix_memalign",
                                              "aligned_alloc", "valloc", "_Znwm",   "_Znam"};
  return value.starts_with("_Znw") || value.starts_with("_Zna") ||
         std::any_of(std::begin(kAllocators), std::end(kAllocators),
                     [&](std::string_view name) { return glob_matches(value, name); });
}

// The patterns must match the innermost frames; "..." stands for any number of them.
bool matches_stack(const Calls& calls, const std::vector<std::string>& patterns, std::span<const Call* const> stack) {
  while (!stack.empty() && calls.catalog().text(stack[0]->location.function).starts_with("operator new("))
    stack = stack.subspan(1);
  // reached[n]: the patterns so far can end after n frames. Allocators match no frame of ours.
  std::vector<bool> reached(stack.size() + 1);
  reached[0] = true;
  for (size_t index = 0; index < patterns.size(); ++index) {
    const std::string& pattern = patterns[index];
    std::vector<bool> next(reached.size());
    for (size_t used = 0; used < reached.size(); ++used) {
      if (pattern == "...") {
        next[used] = reached[used] || (used > 0 && next[used - 1]);
      } else if (used > 0) {
        next[used] = index > 0 && reached[used - 1] && matches_frame(calls, pattern, *stack[used - 1]);
      } else {
        // It may take two frames, as when realloc calls malloc.
        const bool may_be_allocator = index == 0 || patterns[index - 1] == "..." || !pattern.ends_with(":*");
        next[0] = reached[0] && may_be_allocator && matches_allocator(pattern);
      }
    }
    if (std::find(next.begin(), next.end(), true) == next.end()) return false;
    reached = std::move(next);
  }
  return true;
}

// Recomputes a group's figures from the origins that were not suppressed.
void recount_cycles(CycleGroup& group) {
  group.count = 0;
  group.held = {};
  for (const CycleOrigin& origin : group.origins) {
    group.count += origin.count;
    group.held += origin.held;
  }
  const CycleOrigin& first = group.origins.front();
  group.stack = first.stack;
  // The nodes of the links belong to the example's snapshot.
  if (first.example.snapshot != group.example.snapshot || first.example.node == group.example.node) return;
  group.example = first.example;
  group.unpaired_retains.clear();
}

}  // namespace

Suppression* Suppressions::match(const Calls& calls, trace::StackId stack, trace::TypeId type,
                                 std::string_view program) {
  if (entries_.empty()) return nullptr;
  const auto [known, is_new] = matches_.try_emplace(std::pair(stack, type), nullptr);
  if (!is_new) return known->second;
  const trace::Catalog& catalog = calls.catalog();
  std::vector<const Call*> frames = calls.of_stack(stack);
  std::erase_if(frames, [&](const Call* call) {  // a hook that calls back into the program, which no other tool sees
    return names::is_file_of(names::Library::kHeapscope, catalog.modules[call->module].path);
  });
  const auto entry = std::find_if(entries_.begin(), entries_.end(), [&](const Suppression& entry) {
    if (!entry.unusable.empty() || (!entry.program.empty() && entry.program != program)) return false;
    if (entry.kind == Suppression::Kind::kType)
      return type != 0 && names::names_type(entry.patterns[0], catalog.types[type].name);
    if (entry.kind == Suppression::Kind::kAnyFrame) return matches_any_frame(catalog, entry.patterns[0], frames);
    return matches_stack(calls, entry.patterns, frames);
  });
  return known->second = entry == entries_.end() ? nullptr : &*entry;
}

void Suppressions::apply(const Calls& calls, Leaks& leaks) {
  if (!std::exchange(has_own_entries_, true)) {
    std::ranges::move(own_suppressions(calls.catalog()), std::back_inserter(entries_));
    matches_.clear();
  }
  const auto covers = [&](trace::StackId stack, trace::TypeId type, const auto& group) {
    const Amount& held = group.held;
    Suppression* entry = match(calls, stack, type, calls.catalog().processes[group.example.process].program);
    if (entry == nullptr) return false;
    entry->used += held;
    leaks.suppressed += held;
    return true;
  };
  std::erase_if(leaks.lost, [&](const LostGroup& group) { return covers(group.stack, group.type, group); });
  std::erase_if(leaks.overdue, [&](const OverdueGroup& group) { return covers(group.stack, group.type, group); });
  for (CycleGroup& group : leaks.cycles) {
    const size_t removed = std::erase_if(group.origins, [&](const CycleOrigin& origin) {
      return std::any_of(origin.sites.begin(), origin.sites.end(),
                         [&](const auto& site) { return covers(site.first, site.second, origin); });
    });
    if (removed > 0 && !group.origins.empty()) recount_cycles(group);
  }
  std::erase_if(leaks.cycles, [](const CycleGroup& group) { return group.origins.empty(); });
  std::stable_sort(leaks.cycles.begin(), leaks.cycles.end(),
                   [](const CycleGroup& a, const CycleGroup& b) { return a.held.bytes > b.held.bytes; });
}

Amount Suppressions::suppressed() const {
  Amount total;
  for (const Suppression& entry : entries_) total += entry.used;
  return total;
}

}  // namespace heapscope::analysis
