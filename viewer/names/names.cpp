#include "names/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/glob.h"
#include "names/brackets.h"
#include "names/type_names.h"
#include "support/text.h"

namespace heapscope::names {
namespace {

// The length of the signs in "operator<<" or "operator()", which are not brackets.
size_t operator_signs(std::string_view after) {
  return after.starts_with("()") ? 2 : std::min(after.find_first_not_of("<>=-"), after.size());
}

std::string collapse_templates(std::string_view name, size_t kept_depth) {
  std::string text;
  size_t depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const size_t end = name[at] == '<' && depth == kept_depth ? closing_bracket(name, at) : kNowhere;
    if (end != kNowhere) {
      text += "<…>";
      at = end;
      continue;
    }
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && is_closing_bracket(name, at) && depth > 0) --depth;
    text += name[at];
  }
  return text;
}

// "std::map<std::string, db::Row>" gives "std::map<string, Row>".
std::string without_inner_scopes(std::string_view name) {
  std::string text;
  size_t depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && is_closing_bracket(name, at) && depth > 0) --depth;
    const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    if (depth > 0 && name.substr(at).starts_with("::") && is_in_word(name[at - 1])) {
      text.erase(std::find_if_not(text.rbegin(), text.rend(), is_in_word).base(), text.end());
      ++at;
    } else {
      text += name[at];
    }
  }
  return text;
}

// Such as "<module>" and "Store.save.<locals>.<lambda>", whose brackets are parts of the name.
bool is_python_name(std::string_view name) {
  if (name.find_first_of("(:[ ") != kNowhere) return false;
  for (size_t at = 0; (at = name.find('<', at)) != kNowhere; ++at) {
    if (at != 0 && name[at - 1] != '.') return false;
  }
  return true;
}

}  // namespace

std::string short_function(std::string_view whole) {
  if (whole.find_first_of("<(:[") == kNowhere || whole.starts_with("-[") || whole.starts_with("+[") ||
      is_python_name(whole)) {
    return std::string(whole);
  }
  const std::string plain = without_inline_namespaces(whole);
  const std::string_view name = plain;
  // Swift writes phrases, such as "closure #1 in app.run() -> ()"; C++ has spaces only after a return type.
  const bool is_phrase = name.find(" -> ") != kNowhere || name.find(" in ") != kNowhere;
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    if (text.ends_with("operator") && operator_signs(name.substr(at)) > 0) {
      const size_t signs = operator_signs(name.substr(at));
      const size_t space = text.rfind(' ');
      if (!is_phrase && space != kNowhere && text.compare(space, 8, " const::") != 0) text.erase(0, space + 1);
      text += name.substr(at, signs);
      at += signs - 1;
      continue;
    }
    const size_t end = name[at] == '<' || name[at] == '(' ? closing_bracket(name, at) : kNowhere;
    if (end == kNowhere) {
      text += name[at];
    } else if (at == 0 && name[0] == '<') {  // Rust: <Type as Trait>::function
      text = collapse_templates(name.substr(1, std::min(end, name.find(" as ")) - 1), 0);
    } else if (name[at] == '<') {
      text += name.substr(at).starts_with("<lambda") ? "<lambda>" : "<…>";
    } else if (text.ends_with("decltype ")) {
      text.clear();
    } else if (!is_phrase && text.ends_with("<…>") && text.find("operator") == kNowhere) {
      text.erase(0, text.rfind(' ') + 1);
    }
    if (end != kNowhere) at = end;
  }
  for (size_t arrow = 0; (arrow = text.find(" -> ")) != kNowhere;) text.erase(arrow, text.find(" in ", arrow) - arrow);
  text.resize(std::min(text.size(), text.find(" [clone ")));
  absl::StrReplaceAll({{"  in ", " in "}, {" async in ", " in "}, {" throws in ", " in "}}, &text);
  absl::StrReplaceAll({{" const::", "::"}}, &text);
  for (const std::string_view suffix : {" &&", " &", " const", " throws", " async", "<…>"}) {
    if (text.ends_with(suffix)) text.resize(text.size() - suffix.size());
  }
  constexpr size_t kRustHash = 19;  // "::h" and 16 digits
  if (text.size() > kRustHash && text.compare(text.size() - kRustHash, 3, "::h") == 0 &&
      std::all_of(text.end() - 16, text.end(), [](char c) { return absl::ascii_isxdigit(c); })) {
    text.resize(text.size() - kRustHash);
  }
  absl::StripAsciiWhitespace(&text);
  return text.empty() ? std::string(whole) : text;
}

std::string short_type(std::string_view name, size_t width) {
  std::string text = without_library_defaults(name);
  if (display_width(text) <= width) return text;
  const std::string bare = text = without_inner_scopes(text);
  for (size_t depth = 3; depth-- > 0 && display_width(text) > width;) text = collapse_templates(bare, depth);
  return text;
}

std::string without_line_numbers(std::string_view name) {
  std::string plain;
  for (size_t at = 0; at < name.size();) {
    const size_t end = name[at] == ':' ? std::min(name.find_first_not_of("0123456789", at + 1), name.size()) : at + 1;
    if (end == at + 1) plain += name[at];
    at = end;
  }
  return plain;
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (size_t at = 0; at < name.size(); ++at) {
    const bool is_hump = at > 0 && absl::ascii_isupper(name[at]) && absl::ascii_islower(name[at - 1]);
    if (is_hump || !absl::ascii_isalpha(name[at])) words.emplace_back();
    if (absl::ascii_isalpha(name[at])) words.back() += absl::ascii_tolower(name[at]);
  }
  std::erase_if(words, [](const std::string& word) { return word.size() < 2; });
  return words;
}

bool names_type(std::string_view typed, std::string_view name) {
  return protocol::matches_type_name(typed, name) ||
         (name.find_first_of("<(") != kNowhere && protocol::matches_type_name(typed, short_type(name, SIZE_MAX)));
}

bool names_function(std::string_view typed, std::string_view short_name) {
  const std::string bare = without_arguments(short_name);
  return glob_matches(typed, short_name) || protocol::matches_type_name(typed, bare);
}

}  // namespace heapscope::names
