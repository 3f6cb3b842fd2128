#include "names/brackets.h"

#include <algorithm>

namespace heapscope::names {
namespace {

// The first index from `at` on, outside all brackets that open on the way, at which `stops` holds.
size_t find_outside_brackets(std::string_view name, size_t at, const auto& stops) {
  for (; at < name.size() && !stops(at); ++at) {
    if (name[at] == '<' || name[at] == '(') at = std::min(closing_bracket(name, at), name.size());
  }
  return std::min(at, name.size());
}

}  // namespace

bool is_closing_bracket(std::string_view name, size_t at) {
  return name[at] == ')' || (name[at] == '>' && (at == 0 || name[at - 1] != '-'));
}

// Only brackets of one kind are counted, because those of the other may be operators: "f(a<b)".
size_t closing_bracket(std::string_view name, size_t open) {
  const char closer = name[open] == '<' ? '>' : ')';
  size_t depth = 0;
  for (size_t at = open; at < name.size(); ++at) {
    if (name[at] == name[open]) ++depth;
    if (name[at] == closer && is_closing_bracket(name, at) && --depth == 0) return at;
  }
  return kNowhere;
}

size_t end_of_argument(std::string_view name, size_t begin) {
  return find_outside_brackets(name, begin, [&](size_t at) { return name[at] == ',' || is_closing_bracket(name, at); });
}

std::string_view first_argument(std::string_view name) {
  const size_t open = name.find('<');
  if (open == kNowhere) return {};
  const std::string_view argument = name.substr(open + 1, end_of_argument(name, open + 1) - open - 1);
  return argument.substr(0, argument.find_last_not_of(' ') + 1);
}

std::vector<std::string_view> split_scopes(std::string_view name) {
  std::vector<std::string_view> scopes;
  for (size_t begin = 0; begin <= name.size(); begin += scopes.back().size() + 2) {
    const size_t end = find_outside_brackets(name, begin, [&](size_t at) { return name.substr(at, 2) == "::"; });
    scopes.push_back(name.substr(begin, end - begin));
  }
  return scopes;
}

}  // namespace heapscope::names
