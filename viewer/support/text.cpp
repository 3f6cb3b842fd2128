#include "support/text.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/glob.h"

namespace heapscope {
namespace {

bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

// Ignores case, and counts two swapped letters as one mistake.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) { return absl::ascii_tolower(a[i]) == absl::ascii_tolower(b[j]); };
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({previous[j + 1] + 1, row[j] + 1, previous[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) row[j + 1] = std::min(row[j + 1], older[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const Character stray{lead, 1, false};
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return stray;
  char32_t code = lead & (0x7f >> length);
  for (size_t at = 1; at < length; ++at) {
    if (!is_continuation_byte(text[at])) return stray;
    code = code << 6 | (text[at] & 0x3f);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return stray;
  return {code, length, true};
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.valid && !steers_terminal(character.code)) {
      safe.append(text.data(), character.length);
    } else {
      for (const unsigned char byte : text.substr(0, character.length)) safe += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(character.length);
  }
  return safe;
}

size_t display_width(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_continuation_byte);
}

std::string ellipsize(std::string_view text, size_t width) {
  if (display_width(text) <= width || width < 2) return std::string(text);
  const size_t head_width = (width - 1) / 2;
  size_t head = 0;
  for (size_t taken = 0; taken < head_width || is_continuation_byte(text[head]); ++head) {
    taken += !is_continuation_byte(text[head]);
  }
  size_t tail = text.size();
  for (size_t taken = head_width + 1; taken < width;) taken += !is_continuation_byte(text[--tail]);
  return fmt::format("{}…{}", text.substr(0, head), text.substr(tail));
}

std::string shell_quote(std::string_view text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+=./:,@%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  const bool needs_escapes = printable(text) != text;
  std::string inner;
  for (const char c : text) {
    if (needs_escapes && (c == '\'' || c == '\\')) inner += '\\';
    inner += c;
    if (!needs_escapes && c == '\'') inner += "\\''";
  }
  return fmt::format("{}'{}'", needs_escapes ? "$" : "", printable(inner));
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return text.find(part) != text.npos; });
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool glob_matches(std::string_view pattern, std::string_view text) { return protocol::glob_matches(pattern, text); }

std::string suggestion(std::string_view typed, std::span<const std::string_view> candidates) {
  const size_t allowed = std::clamp<size_t>(typed.size() / 3, 1, 3);
  std::string_view best;
  size_t best_score = allowed + 2;
  for (const std::string_view candidate : candidates) {
    // A candidate also answers for its last component: "Orchad" finds "app::Orchard".
    for (const std::string_view form : {candidate, candidate.substr(candidate.find_last_of(":.") + 1)}) {
      const size_t gap = std::max(form.size(), typed.size()) - std::min(form.size(), typed.size());
      size_t score = gap <= allowed ? edit_distance(typed, form) : gap;
      if (score > allowed) score = typed.size() >= 3 && form.starts_with(typed) ? allowed + 1 : allowed + 2;
      if (score < best_score) {
        best = candidate;
        best_score = score;
      }
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean '{}'?", best);
}

}  // namespace heapscope
