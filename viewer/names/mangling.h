#pragma once

#include <optional>
#include <string>
#include <string_view>

// The mangling of C++ and Rust. Each function returns nothing for a name that is not mangled by its scheme.
namespace heapscope::names {

std::optional<std::string> demangle_cpp(std::string_view symbol);  // without parameters or return type
std::optional<std::string> demangle_cpp_with_parameters(std::string_view symbol);
std::optional<std::string> demangle_cpp_type(std::string_view mangled);
std::optional<std::string> demangle_rust(std::string_view symbol);  // without its hash

}  // namespace heapscope::names
