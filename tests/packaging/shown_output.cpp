#include "packaging/shown_output.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <regex>
#include <span>
#include <vector>

namespace heapscope::test {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kGap = "…";

// A size becomes one word with its unit, and what varies freely becomes a placeholder.
Words words_of_line(std::string line) {
  static const std::pair<std::regex, const char*> kRewrites[] = {{std::regex("0x[0-9a-f]+"), "ADDRESS"},
                                                                 {std::regex(R"([\d.]+ (ns|us|µs|ms|s)\b)"), "TIME"},
                                                                 {std::regex(R"(\(\d+\))"), "(PID)"},
                                                                 {std::regex(R"((\d) ([kMG]?B)\b)"), "$1$2"}};
  for (const auto& [pattern, replacement] : kRewrites) line = std::regex_replace(line, pattern, replacement);
  return absl::StrSplit(line, ' ', absl::SkipEmpty());
}

// The value of a word that is a size, a percentage or a count from 100 on.
std::optional<double> approximate_value_of(const std::string& word) {
  static const std::regex kQuantity(R"(([-+]?\d[\d,]*(?:\.\d+)?)([kMG]?B|%|)[.,]?)");
  std::smatch parts;
  if (!std::regex_match(word, parts, kQuantity)) return std::nullopt;
  const double number = std::stod(absl::StrReplaceAll(parts.str(1), {{",", ""}}));
  const std::string unit = parts.str(2);
  if (unit.empty() && std::abs(number) < 100) return std::nullopt;
  return number * (unit == "kB" ? 1e3 : unit == "MB" ? 1e6 : unit == "GB" ? 1e9 : 1);
}

bool word_fits(const std::string& shown, const std::string& printed) {
  if (shown == printed) return true;
  const std::optional<double> expected = approximate_value_of(shown), actual = approximate_value_of(printed);
  return expected && actual && std::abs(*expected - *actual) <= std::abs(*expected) / 10;
}

bool line_fits(std::span<const std::string> shown, std::span<const std::string> printed) {
  if (shown.empty()) return printed.empty();
  if (shown.front() == kGap) {
    return line_fits(shown.subspan(1), printed) || (!printed.empty() && line_fits(shown, printed.subspan(1)));
  }
  return !printed.empty() && word_fits(shown.front(), printed.front()) &&
         line_fits(shown.subspan(1), printed.subspan(1));
}

}  // namespace

std::optional<std::string> first_line_not_printed(const std::string& shown, const std::string& printed) {
  const Words shown_lines = absl::StrSplit(shown, '\n', absl::SkipWhitespace());
  const Words printed_lines = absl::StrSplit(printed, '\n', absl::SkipWhitespace());

  // Which printed lines the next shown line may be. An excerpt may start anywhere.
  std::vector<bool> is_candidate(printed_lines.size() + 1, true);
  for (const std::string& line : shown_lines) {
    if (line == kGap) {
      std::fill(std::find(is_candidate.begin(), is_candidate.end(), true), is_candidate.end(), true);
      continue;
    }
    const Words words = words_of_line(line);
    std::vector<bool> follows_a_match(is_candidate.size());
    for (size_t index = 0; index < printed_lines.size(); ++index) {
      follows_a_match[index + 1] = is_candidate[index] && line_fits(words, words_of_line(printed_lines[index]));
    }
    is_candidate = follows_a_match;
    if (std::count(is_candidate.begin(), is_candidate.end(), true) == 0) return line;
  }
  return std::nullopt;
}

}  // namespace heapscope::test
