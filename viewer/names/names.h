#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace heapscope::names {

// A demangled function without its return type, parameters and template arguments: "std::vector<…>::push_back".
std::string short_function(std::string_view name);

// A type as people write it, such as "std::string". If that is longer than `width`, the scopes of its template
// arguments are dropped, and then the inner arguments.
std::string short_type(std::string_view name, size_t width = 60);

// A closure's name says where it was written, and that moves with every edit: "lambda at app.cpp".
std::string without_line_numbers(std::string_view name);

// The words of an identifier: "PyMem_RawRealloc" gives "py", "mem", "raw" and "realloc". Digits only separate words,
// and a single letter, as in "m_count", is not a word.
std::vector<std::string> words_of(std::string_view name);

// Whether `typed` is the type's name, with or without its namespace or module, or a pattern for it with `*`.
bool names_type(std::string_view typed, std::string_view name);

// Likewise for a function, by the name that `short_function` gives it.
bool names_function(std::string_view typed, std::string_view short_name);

}  // namespace heapscope::names
