#pragma once

#include <string>
#include <string_view>

namespace heapscope::readers::native {

// A compiler's name for a type as its author would write it: without default template arguments, the library's inline
// namespaces and, in Rust, the paths of the standard library. Compilers and the demangler end up with one spelling.
std::string tidy_cpp_name(std::string_view name);
std::string tidy_rust_name(std::string_view name);

// "std::__1::vector<int>::push_back" gives "std::vector::push_back".
std::string without_arguments(std::string_view name);

// "pair<int, map<int, int>>" gives "int". Empty for a name that has no arguments.
std::string_view first_argument(std::string_view name);

}  // namespace heapscope::readers::native
