#pragma once

#include <cstddef>
#include <string_view>

namespace heapscope::protocol {

// `*` stands for any text and `?` for any one byte. Unlike fnmatch, it never allocates.
constexpr bool glob_matches(std::string_view pattern, std::string_view text) {
  size_t in_pattern = 0, in_text = 0, last_star = std::string_view::npos, resume = 0;
  while (in_text < text.size()) {
    if (in_pattern < pattern.size() && pattern[in_pattern] == '*') {
      last_star = in_pattern++;
      resume = in_text;
    } else if (in_pattern < pattern.size() && (pattern[in_pattern] == '?' || pattern[in_pattern] == text[in_text])) {
      ++in_pattern;
      ++in_text;
    } else if (last_star != std::string_view::npos) {
      in_pattern = last_star + 1;
      in_text = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

// Whether the pattern matches a type's name, whole or without some of its leading namespaces or its module.
constexpr bool matches_type_name(std::string_view pattern, std::string_view name) {
  while (!glob_matches(pattern, name)) {
    const size_t end = name.find_first_of(".:<");
    if (end == std::string_view::npos || name[end] == '<') return false;
    name.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace heapscope::protocol
