#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace heapscope {

struct Character {
  char32_t code = 0;
  size_t length = 1;  // in bytes
  bool valid = true;  // if not, `code` is the one byte that is no UTF-8
};
Character first_character(std::string_view text);  // of a text that is not empty

// One line of valid UTF-8 that cannot steer a terminal: control characters, direction overrides and stray bytes
// become visible escapes. All text from a traced program passes through here before it is shown.
std::string printable(std::string_view text);

size_t display_width(std::string_view text);
std::string ellipsize(std::string_view text, size_t width);  // drops the middle

// One word for a shell, quoted only if it has to be. The result is printable.
std::string shell_quote(std::string_view text);

std::string_view base_name(std::string_view path);

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);

// `*` stands for any text and `?` for any one byte.
bool glob_matches(std::string_view pattern, std::string_view text);

// "; did you mean 'leaks'?" to end an error with, or nothing if no candidate is close.
std::string suggestion(std::string_view typed, std::span<const std::string_view> candidates);

}  // namespace heapscope
