#include "symbols/perf_map.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/text.h"

namespace heapscope::symbols {
namespace {

std::string bytes_at(const Descriptor& file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)), 0));
  return bytes;
}

// V8 writes "JS:*name file:line:column", where the sign tells which of its compilers made the code. That of node 18
// writes no column.
std::optional<SourceLocation> javascript_function(std::string_view name) {
  constexpr std::string_view kScheme = "file://";
  const size_t colon = name.find(':');
  if (colon == name.npos || name.find_first_of("~^+*") != colon + 1) return std::nullopt;
  name.remove_prefix(colon + 2);
  SourceLocation location;
  for (int part = 0; part < 2; ++part) {
    const size_t last = name.rfind(':');
    decltype(location.line) number = 0;
    if (last == name.npos || !absl::SimpleAtoi(std::string(name.substr(last + 1)), &number)) break;
    location.line = number;
    name = name.substr(0, last);
  }
  if (location.line == 0) return std::nullopt;
  // Both may have spaces, but a function's name has no slash.
  const size_t space = name.rfind(' ', name.find('/'));
  if (space == name.npos) return std::nullopt;
  location.file = name.substr(name.substr(space + 1).starts_with(kScheme) ? space + 1 + kScheme.size() : space + 1);
  location.function = space != 0 ? std::string(name.substr(0, space))
                                 : fmt::format("anonymous function at {}:{}", base_name(location.file), location.line);
  return location;
}

// HotSpot writes "void app.Shop.open(int)".
std::string_view without_result(std::string_view name) {
  const size_t space = name.find(' '), parameters = name.find('(');
  const bool is_method = name.ends_with(')') && space < parameters && name.find('.', space) < parameters;
  return is_method ? name.substr(space + 1) : name;
}

}  // namespace

// Anyone can put a file there, and an earlier process with the same id may have left one.
Descriptor PerfMap::open_file() const {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  const Descriptor folder(writer_.root ? openat(writer_.root->get(), "tmp", O_PATH | O_CLOEXEC | O_NOFOLLOW)
                                       : open("/tmp", O_PATH | O_CLOEXEC));
  Descriptor file(openat(folder.get(), fmt::format("perf-{}.map", writer_.pid).c_str(), kFlags));
  struct stat status = {};
  const bool is_writers = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                          (status.st_uid == writer_.user || status.st_uid == 0) && status.st_mtime >= writer_.started;
  return is_writers ? std::move(file) : Descriptor();
}

void PerfMap::catch_up() {
  constexpr size_t kPieceSize = 1 << 20;
  const Descriptor file = open_file();
  if (!file) return;
  if (bytes_at(file, bytes_read_ - last_line_.size(), last_line_.size()) != last_line_) {
    *this = PerfMap(writer_);
  }
  for (;;) {
    std::string lines = bytes_at(file, bytes_read_, kPieceSize);
    // The last line may not be whole yet. One that fills a piece is no function's.
    if (lines.size() < kPieceSize || lines.find('\n') != lines.npos) lines.resize(lines.rfind('\n') + 1);
    if (lines.empty()) return;
    bytes_read_ += lines.size();
    last_line_ = lines.substr(lines.rfind('\n', lines.size() - 2) + 1);
    for (const auto line : absl::StrSplit(lines, '\n')) add({line.data(), line.size()});
  }
}

void PerfMap::add(std::string_view line) {
  const auto take_number = [&](uint64_t& number) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string_view digits = line.substr(0, line.find_first_of(" \t"));
    line.remove_prefix(digits.size());
    return absl::SimpleHexAtoi(std::string(digits), &number);
  };
  uint64_t begin = 0, size = 0;
  if (!take_number(begin) || !take_number(size)) return;
  std::string name(line);
  absl::StripAsciiWhitespace(&name);
  if (!name.empty()) code_.add({begin, begin + size, std::move(name)});
}

std::optional<SourceLocation> PerfMap::locate(uint64_t return_address) const {
  const Code* code = code_.find(return_address - 1);
  if (code == nullptr) return std::nullopt;
  return javascript_function(code->name).value_or(SourceLocation{std::string(without_result(code->name))});
}

}  // namespace heapscope::symbols
