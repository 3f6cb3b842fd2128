#pragma once

#include <string_view>

#include "support/text.h"

namespace heapscope::platform::glibc {

// Before 2.34, these names are links to files such as libc-2.28.so and ld-2.28.so.
inline bool is_libc(std::string_view path) {
  return base_name(path).starts_with("libc.so.") || base_name(path).starts_with("libc-2.");
}
inline bool is_loader(std::string_view path) {
  return base_name(path).starts_with("ld-linux") || base_name(path).starts_with("ld-2.");
}

// Before 2.34, threads have a library of their own. Later it is an empty one, if it is loaded at all.
inline bool is_libpthread(std::string_view path) { return base_name(path).starts_with("libpthread"); }

inline bool is_libc_or_libpthread(std::string_view path) { return is_libc(path) || is_libpthread(path); }

// musl's one file is its loader too, and has either name.
inline bool is_musl(std::string_view path) {
  return base_name(path).starts_with("ld-musl-") || base_name(path) == "libc.so";
}

}  // namespace heapscope::platform::glibc
