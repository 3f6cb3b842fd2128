#pragma once

#include <string_view>

#include "support/text.h"

namespace heapscope::platform::glibc {

// Before 2.34, these names are links to files such as libc-2.28.so and ld-2.28.so.
inline bool is_libc(std::string_view path) {
  return base_name(path).starts_with("libc.so") || base_name(path).starts_with("libc-2.");
}
inline bool is_loader(std::string_view path) {
  return base_name(path).starts_with("ld-linux") || base_name(path).starts_with("ld-2.");
}

}  // namespace heapscope::platform::glibc
