#pragma once

#include <string>
#include <string_view>

namespace heapscope::names {

// A compiler's name for a type as its author would write it: without default template arguments, the library's inline
// namespaces and, in Rust, the paths of the standard library. Compilers and the demangler end up with one spelling.
std::string tidy_cpp_name(std::string_view name);
std::string tidy_rust_name(std::string_view name);

// Steps of `tidy_cpp_name` that do no harm to a name of another language.
std::string without_abi_tags(std::string_view name);           // "orders[abi:cxx11]" gives "orders"
std::string without_inline_namespaces(std::string_view name);  // and without anonymous ones and ABI tags
std::string without_library_defaults(std::string_view name);   // also gives std::string its usual name

// "std::__1::vector<int>::push_back" gives "std::vector::push_back".
std::string without_arguments(std::string_view name);

}  // namespace heapscope::names
