#include "output/writers/json_writer.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "support/text.h"

namespace heapscope::output {

void JsonWriter::drain() {
  std::fwrite(text_.data(), 1, text_.size(), stream_);
  text_.clear();
}

void JsonWriter::begin_value() {
  constexpr size_t kBufferBytes = 1 << 16;
  if (stream_ && text_.size() >= kBufferBytes) drain();
  if (std::exchange(needs_comma_, true)) text_ += ',';
}

JsonWriter& JsonWriter::open(char bracket) {
  begin_value();
  text_ += bracket;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  begin_value();
  text_ += '"';
  while (!text.empty()) {
    size_t plain = 0;
    while (plain < text.size() && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
      ++plain;
    text_.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const Character character = first_character(text);
    if (!character.valid) {
      text_ += "\\ufffd";
    } else if (character.code == '"' || character.code == '\\') {
      text_ += {'\\', text[0]};
    } else if (character.code < 0xa0) {
      text_ += fmt::format("\\u{:04x}", static_cast<uint32_t>(character.code));
    } else {
      text_.append(text.data(), character.length);
    }
    text.remove_prefix(character.length);
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) { return std::isfinite(number) ? raw(fmt::to_string(number)) : null(); }

JsonWriter& JsonWriter::value(int64_t number) {
  const fmt::format_int digits(number);
  return raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::value(uint64_t number) {
  const fmt::format_int digits(number);
  return raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  begin_value();
  text_ += json;
  return *this;
}

void JsonWriter::finish() {
  text_ += '\n';
  if (stream_) drain();
}

std::string JsonWriter::take() {
  needs_comma_ = false;
  return std::exchange(text_, {});
}

}  // namespace heapscope::output
