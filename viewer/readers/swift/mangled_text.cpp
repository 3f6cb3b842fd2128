#include "readers/swift/mangled_text.h"

#include <absl/strings/ascii.h>

namespace heapscope::readers::swift {

char MangledText::next() {
  if (at_end()) throw UnknownMangling();
  return text_[position_++];
}

bool MangledText::take(std::string_view expected) {
  if (at_end() || !text_.substr(position_).starts_with(expected)) return false;
  position_ += expected.size();
  return true;
}

std::optional<uint64_t> MangledText::number() {
  if (!absl::ascii_isdigit(peek())) return std::nullopt;
  uint64_t value = 0;
  while (absl::ascii_isdigit(peek())) value = value * 10 + (next() - '0');
  return value;
}

uint64_t MangledText::index() {
  const std::optional<uint64_t> digits = number();
  if (!take("_")) throw UnknownMangling();
  return digits ? *digits + 1 : 0;
}

void MangledText::remember_words(std::string_view text) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = begin + 1;
    if (absl::ascii_isdigit(text[begin]) || text[begin] == '_') continue;
    const auto starts_word = [&] { return absl::ascii_isupper(text[end]) && !absl::ascii_isupper(text[end - 1]); };
    while (end < text.size() && text[end] != '_' && !starts_word()) end++;
    if (end - begin >= 2) words_.push_back(text.substr(begin, end - begin));
  }
}

// After "0", letters stand for earlier words, and a capital for the last of them. After "00" comes Punycode, which is
// left as it is.
std::string MangledText::identifier() {
  const bool is_punycode = take("00");
  bool has_words = !is_punycode && take("0");
  std::string result;
  do {
    while (has_words && absl::ascii_isalpha(peek())) {
      has_words = absl::ascii_islower(peek());
      const size_t word = absl::ascii_tolower(next()) - 'a';
      if (word >= words_.size()) throw UnknownMangling();
      result += words_[word];
    }
    if (take("0")) break;
    const uint64_t length = number().value_or(0);
    if (is_punycode) take("_");
    if (length == 0 || length > text_.size() - position_) throw UnknownMangling();
    const std::string_view piece = text_.substr(position_, length);
    position_ += length;
    result += piece;
    if (!is_punycode) remember_words(piece);
  } while (has_words);
  return result;
}

ParameterPlace MangledText::parameter() {
  if (take("z")) return {};
  if (!take("d")) return {0, index() + 1};
  const uint64_t depth = index() + 1;
  return {depth, index()};
}

std::optional<ParameterPlace> parameter_named(std::string_view mangled) try {
  if (mangled == "x") return ParameterPlace{};
  MangledText text(mangled);
  if (!text.take("q")) return std::nullopt;
  const ParameterPlace place = text.parameter();
  return text.at_end() ? std::optional(place) : std::nullopt;
} catch (const UnknownMangling&) {
  return std::nullopt;
}

std::string_view standard_type_name(char letter, bool is_concurrency) {
  // Each name follows its letter.
  static constexpr std::string_view kStandard =
      " aArray bBool DDictionary dDouble fFloat hSet IDefaultIndices iInt JCharacter NClosedRange nRange"
      " OObjectIdentifier PUnsafePointer pUnsafeMutablePointer RUnsafeBufferPointer rUnsafeMutableBufferPointer SString"
      " sSubstring uUInt VUnsafeRawPointer vUnsafeMutableRawPointer WUnsafeRawBufferPointer"
      " wUnsafeMutableRawBufferPointer qOptional BBinaryFloatingPoint EEncodable eDecodable FFloatingPoint"
      " GRandomNumberGenerator HHashable jNumeric KBidirectionalCollection kRandomAccessCollection LComparable"
      " lCollection MMutableCollection mRangeReplaceableCollection QEquatable TSequence tIteratorProtocol"
      " UUnsignedInteger XRangeExpression xStrideable YRawRepresentable yStringProtocol ZSignedInteger zBinaryInteger ";
  static constexpr std::string_view kConcurrency =
      " AActor CCheckedContinuation cUnsafeContinuation ECancellationError eUnownedSerialExecutor FExecutor"
      " fSerialExecutor GTaskGroup gThrowingTaskGroup hTaskExecutor IAsyncIteratorProtocol iAsyncSequence JUnownedJob"
      " MMainActor PTaskPriority SAsyncStream sAsyncThrowingStream TTask tUnsafeCurrentTask ";
  const std::string_view table = is_concurrency ? kConcurrency : kStandard;
  const size_t found = table.find(std::string{' ', letter});
  return found == std::string_view::npos ? "" : table.substr(found + 2, table.find(' ', found + 1) - found - 2);
}

}  // namespace heapscope::readers::swift
