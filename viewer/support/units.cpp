#include "support/units.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "support/error.h"

namespace heapscope {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr Unit kTypedSizes[] = {{"", 1},         {"b", 1},        {"byte", 1},    {"bytes", 1},    {"k", 0x1p10},
                                {"kib", 0x1p10}, {"kb", 1e3},     {"m", 0x1p20},  {"mib", 0x1p20}, {"mb", 1e6},
                                {"g", 0x1p30},   {"gib", 0x1p30}, {"gb", 1e9},    {"t", 0x1p40},   {"tib", 0x1p40},
                                {"tb", 1e12},    {"ki", 0x1p10},  {"mi", 0x1p20}, {"gi", 0x1p30},  {"ti", 0x1p40}};
constexpr Unit kTypedDurations[] = {{"", 1e9},    {"ns", 1},   {"us", 1e3},   {"µs", 1e3},   {"ms", 1e6},   {"s", 1e9},
                                    {"sec", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
constexpr Unit kTypedCounts[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}};
constexpr Unit kTypedPercents[] = {{"", 0.01}, {"%", 0.01}};
constexpr Unit kShownSizes[] = {{"B", 1},     {"kB", 1e3},  {"MB", 1e6}, {"GB", 1e9},
                                {"TB", 1e12}, {"PB", 1e15}, {"EB", 1e18}};
constexpr Unit kShownDurations[] = {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};

// Lower case, without spaces and digit separators. A comma before a unit stays, and is refused: to some "1,500G" is
// one and a half.
std::string without_separators(std::string_view text) {
  const auto digit_at = [&](size_t at) { return at < text.size() && absl::ascii_isdigit(text[at]); };
  const bool has_unit = text.find_first_not_of("0123456789, ") != std::string_view::npos;
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool groups =
        digit_at(at - 1) && digit_at(at + 1) && digit_at(at + 2) && digit_at(at + 3) && !digit_at(at + 4);
    const bool is_dropped = text[at] == ' '   ? groups || !digit_at(at - 1) || !digit_at(at + 1)
                            : text[at] == ',' ? groups && !has_unit
                                              : text[at] == '_' && groups;
    if (!is_dropped) plain += absl::ascii_tolower(text[at]);
  }
  return plain;
}

// A number with a unit. Only a time may be the sum of several, as in "1m30s".
std::optional<long double> parse_quantity(std::string_view typed, std::span<const Unit> units) {
  const std::string text = without_separators(typed);
  const char* next = text.data();
  const char* const end = next + text.size();
  long double sum = 0;
  do {
    long double number = 0;
    const auto [after, error] = std::from_chars(next, end, number);
    if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
    const bool first = next == text.data();
    next = std::find_if(after, end, [](char c) { return absl::ascii_isdigit(c); });
    const std::string_view name(after, next);
    const auto unit = std::find_if(units.begin(), units.end(), [&](const Unit& known) { return known.name == name; });
    if (unit == units.end() || (!first && (name.empty() || units.data() != kTypedDurations))) return std::nullopt;
    sum += number * unit->factor;
  } while (next != end);
  return sum < 0x1p63 ? std::optional(sum) : std::nullopt;
}

std::string format_quantity(uint64_t amount, std::span<const Unit> units) {
  const auto exact = static_cast<double>(amount);
  size_t index = 0;
  while (index + 1 < units.size() && exact >= units[index + 1].factor * 0.9995) ++index;
  const double value = exact / units[index].factor;
  const int decimals = index == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[index].name);
}

std::string with_sign(int64_t amount, std::string (*format)(uint64_t)) {
  const auto bits = static_cast<uint64_t>(amount);
  return fmt::format("{}{}", amount < 0 ? "-" : amount > 0 ? "+" : "", format(amount < 0 ? 0 - bits : bits));
}

}  // namespace

uint64_t parse_size(std::string_view text) {
  if (const auto bytes = parse_quantity(text, kTypedSizes)) return std::llround(*bytes);
  throw Error("'{}' is not a size; write it like 4096, 200kB, 512MiB or 1.5G", text);
}

uint64_t parse_duration(std::string_view text) {
  if (const auto nanoseconds = parse_quantity(text, kTypedDurations)) return std::llround(*nanoseconds);
  throw Error("'{}' is not a time; write it like 200ms, 1.5s or 2m", text);
}

uint64_t parse_count(std::string_view text) {
  const auto count = parse_quantity(text, kTypedCounts);
  if (count && std::abs(*count - std::round(*count)) < 1e-6) return std::llround(*count);
  throw Error("'{}' is not a whole number; write it like 20, 1500 or 2M", text);
}

double parse_percent(std::string_view text) {
  if (const auto share = parse_quantity(text, kTypedPercents)) return static_cast<double>(*share);
  throw Error("'{}' is not a percentage; write it like 5%", text);
}

std::string format_size(uint64_t bytes) { return format_quantity(bytes, kShownSizes); }
std::string format_size_change(int64_t bytes) { return with_sign(bytes, format_size); }
std::string format_count_change(int64_t count) { return with_sign(count, format_count); }
std::string format_duration(uint64_t nanoseconds) { return format_quantity(nanoseconds, kShownDurations); }

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_percent(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return fmt::format("{:.{}f}%", percent, percent > 0 && percent < 9.95 ? 1 : 0);
}

std::string counted(uint64_t count, std::string_view noun, std::string_view plural) {
  if (count != 1 && !plural.empty()) return fmt::format("{} {}", format_count(count), plural);
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace heapscope
