#include "readers/objc/encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "support/range_set.h"

namespace heapscope::readers::objc {
namespace {

using Kind = EncodedType::Kind;

struct Scalar {
  char code;
  std::string_view name;
  uint64_t size;
};

constexpr Scalar kScalars[] = {{'c', "char", 1},
                               {'C', "unsigned char", 1},
                               {'B', "bool", 1},
                               {'s', "short", 2},
                               {'S', "unsigned short", 2},
                               {'i', "int", 4},
                               {'I', "unsigned", 4},
                               {'l', "long", 8},
                               {'L', "unsigned long", 8},
                               {'q', "long", 8},
                               {'Q', "unsigned long", 8},
                               {'f', "float", 4},
                               {'d', "double", 8},
                               {'D', "long double", 16},
                               {'t', "__int128", 16},
                               {'#', "Class", 8},
                               {':', "SEL", 8},
                               {'v', "void", 1},
                               {'?', "function", 1},
                               {'T', "unsigned __int128", 16}};

class Decoder {
 public:
  explicit Decoder(std::string_view text) : text_(text) {}

  std::optional<EncodedType> type(int depth, bool among_names = false) {
    constexpr int kDeepest = 32;
    text_.remove_prefix(std::min(text_.find_first_not_of("rnNoORVA"), text_.size()));  // qualifiers
    if (text_.empty() || depth == kDeepest) return std::nullopt;
    const char code = text_.front();
    text_.remove_prefix(1);
    switch (code) {
      case '@':
        return object(among_names);
      case '*':
        return EncodedType{"char *", kWordSize, kWordSize, Kind::kPointer};
      case '^':
        return pointer(depth, among_names);
      case '[':
        return array(depth);
      case '{':
        return record(depth, '}');
      case '(':
        return record(depth, ')');
      case 'b':
        return bit_field(depth);
      default:
        for (const Scalar& scalar : kScalars) {
          if (scalar.code == code) return EncodedType{std::string(scalar.name), scalar.size, scalar.size};
        }
        return std::nullopt;
    }
  }

 private:
  bool take(char letter) {
    if (!text_.starts_with(letter)) return false;
    text_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = text_.substr(0, text_.find_first_of(ends));
    text_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t take_number() {
    uint32_t value = 0;
    text_.remove_prefix(std::from_chars(text_.data(), text_.data() + text_.size(), value).ptr - text_.data());
    return value;
  }

  // Among members that have names, a quoted text is the class only if no type follows it.
  EncodedType object(bool among_names) {
    EncodedType result{take('?') ? "block" : "id", kWordSize, kWordSize, Kind::kObject};
    const size_t end = text_.starts_with('"') ? text_.find('"', 1) : text_.npos;
    if (end == text_.npos || (among_names && text_.find_first_of("\"})", end + 1) != end + 1)) return result;
    const std::string_view name = text_.substr(1, end - 1);
    result.name = name.starts_with('<') ? fmt::format("id{}", name) : fmt::format("{} *", name);
    text_.remove_prefix(end + 1);
    return result;
  }

  std::optional<EncodedType> pointer(int depth, bool among_names) {
    const std::optional<EncodedType> target = type(depth + 1, among_names);
    if (!target) return std::nullopt;
    return EncodedType{target->name + (target->name.ends_with('*') ? "*" : " *"), kWordSize, kWordSize, Kind::kPointer};
  }

  std::optional<EncodedType> array(int depth) {
    const uint64_t count = take_number();
    const std::optional<EncodedType> element = type(depth + 1);
    if (!element || !take(']')) return std::nullopt;
    return EncodedType{fmt::format("{}[{}]", element->name, count), element->size * count, element->alignment};
  }

  // Its position in bits, its type and its width. The size is that of the bytes that it touches.
  std::optional<EncodedType> bit_field(int depth) {
    const uint64_t position = take_number();
    const std::optional<EncodedType> unit = type(depth + 1);
    if (!unit) return std::nullopt;
    const uint64_t width = take_number();
    bits_end_ = (position + width + 7) / 8;
    return EncodedType{fmt::format("{} : {}", unit->name, width), *bits_end_ - position / 8, unit->alignment};
  }

  std::optional<EncodedType> record(int depth, char close) {
    const bool is_union = close == ')';
    const std::string_view name = take_until("=})");
    EncodedType result{
        fmt::format("{}{}{}", is_union ? "union" : "struct", name == "?" ? "" : " ", name == "?" ? "" : name)};
    take('=');
    while (!take(close)) {
      const bool has_name = take('"');
      if (has_name) {
        take_until("\"");
        take('"');
      }
      const bool is_bit_field = text_.starts_with('b');
      const std::optional<EncodedType> member = type(depth + 1, has_name);
      if (!member) return std::nullopt;
      const uint64_t offset = is_union ? 0 : round_up(result.size, member->alignment);
      result.size = std::max(result.size, is_bit_field ? bits_end_.value_or(0) : offset + member->size);
      result.alignment = std::max(result.alignment, member->alignment);
    }
    result.size = round_up(result.size, result.alignment);
    return result;
  }

  std::string_view text_;
  std::optional<uint64_t> bits_end_;  // of the last bit field, in bytes
};

}  // namespace

std::optional<EncodedType> decode_type(std::string_view encoding) { return Decoder(encoding).type(0); }

}  // namespace heapscope::readers::objc
