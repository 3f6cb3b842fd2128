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

}  // namespace heapscope::protocol
