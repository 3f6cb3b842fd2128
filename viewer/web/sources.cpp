#include "web/sources.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "names/known_code.h"
#include "support/error.h"
#include "support/text.h"
#include "web/answer.h"

namespace heapscope::web {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kLargestSource = 32 << 20;
constexpr size_t kMostExcerptBytes = 3 << 20;
constexpr uint32_t kExcerptMargin = 10;
constexpr size_t kLongestSourceLine = 400;

// Only compiled languages: a script is often a place for passwords, and no native stack names one.
bool has_source_name(const fs::path& path) {
  static constexpr std::string_view kExtensions[] = {
      ".c",    ".h",   ".cc",  ".hh",  ".cpp", ".hpp", ".cxx", ".hxx", ".c++",   ".h++", ".cppm", ".ixx",
      ".inl",  ".ipp", ".tcc", ".tpp", ".cu",  ".cuh", ".m",   ".mm",  ".swift", ".rs",  ".go",   ".zig",
      ".vala", ".y",   ".l",   ".s",   ".f",   ".f90", ".adb", ".ads", ".nim",   ".pyx", ".pas",  ".odin"};
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return std::count(std::begin(kExtensions), std::end(kExtensions), extension) > 0 ||
         path.string().starts_with("/usr/include/");
}

void write_run(output::JsonWriter& json, const std::vector<std::string>& lines, size_t first, size_t last) {
  json.begin_object().field("first", first).key("lines").begin_array();
  for (size_t number = first; number <= last; ++number) {
    std::string line = lines[number - 1].substr(0, kLongestSourceLine);
    absl::StripTrailingAsciiWhitespace(&line);
    json.value(printable(absl::StrReplaceAll(line, {{"\t", "    "}})));
  }
  json.end_array().end_object();
}

}  // namespace

Sources::Sources(const trace::Catalog& catalog, std::string folder) : folder_(std::move(folder)) {
  if (!folder_.empty()) {
    std::error_code error;
    if (!fs::is_directory(folder_, error)) throw Error("{} is not a folder", shell_quote(folder_));
    folder_ = (fs::canonical(folder_) / "").string();
  }
  absl::flat_hash_map<std::string_view, Named*> known;
  const auto add = [&](const std::string& path, uint32_t line) {
    if (path.empty()) return;
    Named*& named = known[path];
    if (named == nullptr) named = &files_.try_emplace(page_text(path), Named{path}).first->second;
    named->lines.insert(line);
  };
  for (const trace::Frame& frame : catalog.frames) {
    for (const trace::Location& location : frame.locations) add(catalog.text(location.file), location.line);
  }
  for (const trace::Type& type : catalog.types) {
    add(type.file, type.line);
    for (const trace::Field& field : type.fields) add(field.file, field.line);
  }
}

std::string Sources::locate(const std::string& path) const {
  std::error_code missing;
  if (folder_.empty()) return fs::canonical(path, missing).string();
  for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    std::string found = fs::canonical(folder_ + path.substr(slash), missing).string();
    if (found.starts_with(folder_)) return found;
  }
  return "";
}

Sources::Text Sources::read(const std::string& path) const {
  const std::string found = locate(path);
  if (found.empty()) return {.problem = "The file was not found. `--source-dir DIR` says where the sources are."};
  std::error_code error;
  if (!has_source_name(found) || !fs::is_regular_file(found, error) || fs::file_size(found, error) > kLargestSource) {
    return {.problem = "The trace names this file, but it does not look like source code, so it was not read."};
  }
  std::ifstream stream(found, std::ios::binary);
  if (!stream) return {.problem = "The file cannot be read: " + errno_text() + "."};
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  if (absl::StrContains(text, '\0')) return {.problem = "The file is not text."};
  return {found, absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')};
}

std::string Sources::file_answer(std::string_view name) const {
  const auto named = files_.find(name);
  if (named == files_.end()) throw Error("The trace names no such file.");
  const Text text = read(named->second.path);
  output::JsonWriter json;
  json.begin_object().key("files").begin_array().begin_object().field("path", name).field("problem", text.problem);
  write_run(json.key("runs").begin_array(), text.lines, 1, text.lines.size());
  return json.end_array().end_object().end_array().end_object().take();
}

std::string Sources::excerpts_answer(std::vector<std::string>& included) const {
  // If not all fit, the program's own files should.
  std::vector<const decltype(files_)::value_type*> order;
  for (const auto& file : files_) order.push_back(&file);
  std::stable_sort(order.begin(), order.end(), [](auto* a, auto* b) {
    return names::owner_of_source(a->second.path) > names::owner_of_source(b->second.path);
  });
  output::JsonWriter json;
  json.begin_object().key("files").begin_array();
  size_t bytes = 0;
  for (const auto* file : order) {
    const auto& [name, named] = *file;
    const Text text = bytes < kMostExcerptBytes
                          ? read(named.path)
                          : Text{.problem = "The report had no room for this file. `heapscope view` shows it."};
    json.begin_object().field("path", name).field("problem", text.problem).key("runs").begin_array();
    const size_t bytes_before = bytes;
    for (auto line = named.lines.upper_bound(0); line != named.lines.end() && *line <= text.lines.size();) {
      const size_t first = *line - std::min(*line - 1, kExcerptMargin);
      size_t last = *line;
      for (; line != named.lines.end() && *line <= last + 2 * kExcerptMargin + 1; ++line) last = *line;
      last = std::min(last + kExcerptMargin, text.lines.size());
      write_run(json, text.lines, first, last);
      for (size_t number = first; number <= last; ++number) bytes += text.lines[number - 1].size() + 1;
    }
    json.end_array().end_object();
    if (bytes > bytes_before) included.push_back(text.path);
  }
  return json.end_array().end_object().take();
}

}  // namespace heapscope::web
