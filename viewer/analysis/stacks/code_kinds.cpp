#include "analysis/stacks/code_kinds.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <initializer_list>
#include <string>

#include "support/text.h"

namespace heapscope::analysis {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return text.starts_with(word); });
}

bool contains_any(std::string_view text, Words words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return text.find(word) != text.npos; });
}

bool is_any(std::string_view text, Words words) { return std::find(words.begin(), words.end(), text) != words.end(); }

}  // namespace

CodeOwner origin_of_module(std::string_view path) {
  if (starts_with_any(
          base_name(path),
          {"libc.so",      "libm.so",          "ld-linux",    "libpthread",  "libdl.so",        "linux-vdso",
           "libgcc_s",     "libstdc++",        "libc++",      "libstd-",     "libswift",        "libFoundation",
           "libdispatch",  "libBlocksRuntime", "libobjc",     "libobjfw",    "libgnustep-base", "libglib-2",
           "libgobject-2", "libjemalloc",      "libmimalloc", "libtcmalloc", "libheapscope"})) {
    return CodeOwner::kRuntime;
  }
  const bool installed =
      starts_with_any(path, {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib64/", "/bin/", "/sbin/"});
  return installed || path.empty() ? CodeOwner::kInstalled : CodeOwner::kProgram;
}

CodeOwner origin_of_source(std::string_view path) {
  if (path.starts_with("/rustc/") || contains_any(path, {"/include/c++/", "/library/alloc/src/", "/library/core/src/",
                                                         "/library/std/src/", "/stdlib/public/"})) {
    return CodeOwner::kRuntime;
  }
  return path.starts_with("/usr/include/") || contains_any(path, {"/.cargo/registry/"}) ? CodeOwner::kInstalled
                                                                                        : CodeOwner::kProgram;
}

CodeOwner origin_of_function(std::string_view short_name) {
  const bool runtime = is_any(short_name, {"_start", "_dl_start_user"}) ||
                       starts_with_any(short_name, {"std::", "__gnu_cxx::", "__cxa_", "__libc_", "heapscope_",
                                                    "alloc::", "core::", "hashbrown::", "__rust_", "__rdl_",
                                                    "__rustc::", "Swift.", "static Swift.", "swift_", "__swift_"}) ||
                       contains_any(short_name, {" of Swift.", " of static Swift."});
  return runtime ? CodeOwner::kRuntime : CodeOwner::kProgram;
}

bool is_allocator_wrapper(std::string_view short_name) {
  if (contains_any(short_name, {"operator new", "__allocating_init"})) return true;
  std::string name = absl::AsciiStrToLower(std::string(short_name));
  if (!contains_any(name, {"alloc", "dup", "memalign"})) return false;
  const size_t last_part = name.find_last_of(":.") + 1;
  if (contains_any(std::string_view(name).substr(0, last_part), {"allocator"})) return true;
  name.erase(0, last_part);
  std::erase_if(name, [](char c) { return !absl::ascii_isalpha(c); });
  if (is_any(name, {"alloc", "xalloc", "zalloc", "lalloc", "palloc", "allocate", "allocatebuffer", "alignedalloc",
                    "gslicealloc"})) {
    return true;
  }
  // zmalloc_usable, g_malloc0_n, sqlite3DbMallocRawNN and luaM_realloc_, but not test_malloc_failure.
  for (const std::string_view stem : {"malloc", "calloc", "realloc", "strdup", "strndup", "memdup", "memalign"}) {
    const size_t at = name.rfind(stem);
    if (at != name.npos && is_any(std::string_view(name).substr(at + stem.size()),
                                  {"", "n", "x", "zero", "raw", "rawnn", "usable", "aligned", "array", "orfree",
                                   "ordie", "internal", "usableinternal", "impl", "inline"})) {
      return true;
    }
  }
  return false;
}

}  // namespace heapscope::analysis
