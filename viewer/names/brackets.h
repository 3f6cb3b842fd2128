#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

// The one parser of the brackets in names of types and functions, for every language.
namespace heapscope::names {

inline constexpr size_t kNowhere = std::string_view::npos;

// Whether the character here is a ')', or a '>' that is not the tip of an arrow.
bool is_closing_bracket(std::string_view name, size_t at);

// The index of the bracket that closes the '<' or '(' at `open`, or kNowhere.
size_t closing_bracket(std::string_view name, size_t open);

// The index of the ',' or closing bracket that ends the argument which begins at `begin`; else the name's size.
size_t end_of_argument(std::string_view name, size_t begin);

// "pair<int, map<int, int>>" gives "int". Empty for a name that has no arguments.
std::string_view first_argument(std::string_view name);

// "std::map<a::b, c>::node" gives "std", "map<a::b, c>" and "node". Never empty.
std::vector<std::string_view> split_scopes(std::string_view name);

}  // namespace heapscope::names
