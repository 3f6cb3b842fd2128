#pragma once

#include <string>
#include <string_view>

namespace heapscope::symbols {

// A symbol as its author would write it: qualified, without parameters, return type, hash or the suffix of a
// compiler's clone. A name that is not mangled stays as it is.
std::string demangle(std::string_view symbol);

// The name in a std::type_info.
std::string demangle_type(std::string_view mangled);

}  // namespace heapscope::symbols
