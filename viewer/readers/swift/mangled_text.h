#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heapscope::readers::swift {

struct UnknownMangling : std::exception {};

// Which generic parameter is meant: that of the outermost generic declaration has depth 0.
struct ParameterPlace {
  uint64_t depth = 0;
  uint64_t index = 0;
};

// The letters, numbers and identifiers of a mangled name. It throws UnknownMangling at text that is none of them.
class MangledText {
 public:
  explicit MangledText(std::string_view text) : text_(text) {}

  size_t position() const { return position_; }
  bool at_end() const { return position_ >= text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[position_]; }
  char next();
  bool take(std::string_view expected);
  void skip(size_t count) { position_ += count; }

  std::optional<uint64_t> number();
  uint64_t index();  // "_" is 0, "0_" is 1
  std::string identifier();
  ParameterPlace parameter();

 private:
  void remember_words(std::string_view text);

  std::string_view text_;
  size_t position_ = 0;
  std::vector<std::string_view> words_;  // an identifier may repeat one by a letter
};

// Nothing unless the whole mangled type is a generic parameter.
std::optional<ParameterPlace> parameter_named(std::string_view mangled);

// The type of the standard library that a letter after "S", or after "Sc", stands for; empty if there is none.
std::string_view standard_type_name(char letter, bool is_concurrency);

}  // namespace heapscope::readers::swift
