#pragma once

#include <algorithm>
#include <string_view>

// How an environment makes the loader preload the library. Nothing here allocates or throws.
namespace heapscope::protocol {

inline constexpr char kPreloadVariable[] = "LD_PRELOAD";
inline constexpr char kLibraryPathVariable[] = "LD_LIBRARY_PATH";

// Whether `holds` is true of an entry of a list such as PATH. Empty entries count.
template <typename Predicate>
constexpr bool any_entry(std::string_view list, std::string_view separators, Predicate holds) {
  for (;;) {
    const size_t length = std::min(list.find_first_of(separators), list.size());
    if (holds(std::string_view(list.data(), length))) return true;
    if (length == list.size()) return false;
    list.remove_prefix(length + 1);
  }
}

struct Preloading {
  std::string_view entry;   // for LD_PRELOAD
  std::string_view folder;  // for LD_LIBRARY_PATH; empty if none is needed
};

// The loader splits LD_PRELOAD at spaces too, but not LD_LIBRARY_PATH.
constexpr Preloading preloading_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos || path.find(' ') == std::string_view::npos) return {path, {}};
  return {{path.begin() + slash + 1, path.end()}, {path.data(), slash}};
}

}  // namespace heapscope::protocol
