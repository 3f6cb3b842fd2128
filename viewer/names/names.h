#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace heapscope::names {

// A demangled function without its return type, parameters and template arguments: "std::vector<…>::push_back".
std::string short_function(std::string_view name);

// A type as people write it ("std::string"), and until it fits `width`, without the scopes of its template
// arguments and then without the inner ones.
std::string short_type(std::string_view name, size_t width = 60);

// A closure's name says where it was written, and that moves with every edit: "lambda at app.cpp".
std::string without_line_numbers(std::string_view name);

// Whether `typed` is the type's name, with or without its namespace or module, or a pattern for it with `*`.
bool names_type(std::string_view typed, std::string_view name);

// Likewise for a function, by the name that `short_function` gives it.
bool names_function(std::string_view typed, std::string_view short_name);

}  // namespace heapscope::names
