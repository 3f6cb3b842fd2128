#include "analysis/policy/suppression_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <set>
#include <utility>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

struct ListLine {
  size_t number = 0;
  std::string text;
  std::string key;  // before the first colon, in lower case
  std::string value;
};

// Without blank lines, comments, and what editors add.
std::vector<ListLine> meaningful_lines(std::string_view text) {
  const std::string plain = absl::StrReplaceAll(
      std::string(text),
      {{"\xef\xbb\xbf", ""}, {"\xe2\x80\x8b", ""}, {"\xc2\xa0", " "}, {"\t", " "}, {"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<ListLine> lines;
  size_t number = 0;
  for (const auto whole : absl::StrSplit(plain, '\n')) {
    ++number;
    const auto line = absl::StripAsciiWhitespace(whole.substr(0, whole.find(" # ")));
    if (line.empty() || line[0] == '#') continue;
    const size_t colon = line.find(':');
    lines.push_back({number, std::string(line),
                     absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, colon))),
                     colon == line.npos ? "" : std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)))});
  }
  return lines;
}

class ListParser {
 public:
  ListParser(std::string_view text, const std::string& file) : lines_(meaningful_lines(text)), file_(file) {}

  std::vector<Suppression> parse() {
    while (next_ < lines_.size()) {
      const ListLine& line = lines_[next_++];
      if (line.text == "{") {
        parse_valgrind_entry(line);
      } else if ((line.key == "leak" || line.key == "type") && !line.value.empty()) {
        const auto kind = line.key == "leak" ? Suppression::Kind::kAnyFrame : Suppression::Kind::kType;
        entries_.push_back({kind, line.key + ":" + line.value, file_, line.number, {line.value}});
      } else {
        refuse(line, "leak:PATTERN, type:NAME or the { of a Valgrind entry");
      }
    }
    return std::move(entries_);
  }

 private:
  [[noreturn]] void refuse(const ListLine& line, std::string_view expected) const {
    throw Error("{}:{}: cannot understand '{}'; expected {}", file_, line.number, ellipsize(printable(line.text), 60),
                expected);
  }

  bool covers_lost_blocks(const ListLine& line) const {
    constexpr std::string_view kExpected = "all, none, or some of definite, indirect, possible and reachable";
    const std::vector<std::string> kinds =
        absl::StrSplit(absl::AsciiStrToLower(line.value), absl::ByAnyChar(", "), absl::SkipEmpty());
    if (kinds.empty()) refuse(line, kExpected);
    bool covers = false;
    for (const std::string& kind : kinds) {
      if (kind == "definite" || kind == "all") {
        covers = true;
      } else if (kind != "indirect" && kind != "possible" && kind != "reachable" && kind != "none") {
        refuse(line, kExpected);
      }
    }
    return covers;
  }

  void parse_valgrind_entry(const ListLine& opening) {
    const auto take = [&]() -> const ListLine& {
      if (next_ == lines_.size() || lines_[next_].text == "{")
        throw Error("{}:{}: this {{ has no }}", file_, opening.number);
      return lines_[next_++];
    };
    Suppression entry{Suppression::Kind::kStack, take().text, file_, opening.number};
    const ListLine& error = take();
    if (error.value.empty() || error.key == "fun" || error.key == "obj")
      refuse(error, "a name, and then Memcheck:Leak");
    const bool is_leak = absl::AsciiStrToLower(error.value) == "leak";
    if (!is_leak) entry.unusable = fmt::format("it is for the error '{}', and not for 'Leak'", error.value);
    for (const ListLine* line = &take(); line->text != "}"; line = &take()) {
      if (!is_leak) continue;
      if (line->key == "match-leak-kinds") {
        if (!covers_lost_blocks(*line)) entry.unusable = "its match-leak-kinds lacks 'definite'";
      } else if (line->text == "...") {
        entry.patterns.push_back(line->text);
      } else if ((line->key == "fun" || line->key == "obj" || line->key == "src") && !line->value.empty()) {
        entry.patterns.push_back(line->key + ":" + line->value);
      } else {
        refuse(*line, "fun:, obj:, src:, ... or }");
      }
    }
    if (is_leak && entry.patterns.empty()) throw Error("{}:{}: this entry names no frame", file_, opening.number);
    entries_.push_back(std::move(entry));
  }

  std::vector<ListLine> lines_;
  size_t next_ = 0;
  const std::string& file_;
  std::vector<Suppression> entries_;
};

}  // namespace

std::vector<Suppression> parse_suppressions(std::string_view text, const std::string& file) {
  if (text.find('\0') != std::string_view::npos) throw Error("{} is not UTF-8 text; save the list as UTF-8", file);
  return ListParser(text, file).parse();
}

std::vector<Suppression> read_suppressions(const std::string& path) {
  constexpr size_t kLargestList = 16'000'000;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  char buffer[1 << 16];
  ssize_t got = -1;
  while (file && (got = read(file.get(), buffer, sizeof buffer)) > 0) {
    text.append(buffer, got);
    if (text.size() > kLargestList) throw Error("{} is larger than 16 MB, too large for a list of suppressions", path);
  }
  if (got < 0) throw Error("cannot read {}: {}", path, errno_text());
  return parse_suppressions(text, path);
}

std::vector<Suppression> own_suppressions(const trace::Catalog& catalog) {
  std::vector<Suppression> entries;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const trace::Process& process : catalog.processes) {
    if (process.suppressions.empty() || !seen.emplace(process.program, process.suppressions).second) continue;
    for (const ListLine& line : meaningful_lines(process.suppressions)) {
      if (line.key != "leak" || line.value.empty()) continue;
      entries.push_back({.name = "leak:" + line.value,
                         .file = "__lsan_default_suppressions",
                         .line = line.number,
                         .patterns = {line.value},
                         .program = process.program});
    }
  }
  return entries;
}

}  // namespace heapscope::analysis
