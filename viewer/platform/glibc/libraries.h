#pragma once

#include <string_view>

#include "support/text.h"

namespace heapscope::platform::glibc {

inline bool is_libc(std::string_view path) { return base_name(path).starts_with("libc.so"); }
inline bool is_loader(std::string_view path) { return base_name(path).starts_with("ld-linux"); }

}  // namespace heapscope::platform::glibc
