#include "hooks/child_environment.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "system/environment.h"
#include "system/linker.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

constexpr std::string_view kPreload = "LD_PRELOAD";
constexpr std::string_view kLibraryPath = "LD_LIBRARY_PATH";

std::string_view own_path() { return Image::own()->l_name; }

// The loader splits LD_PRELOAD at spaces too, but not LD_LIBRARY_PATH.
bool must_be_searched_for() { return own_path().find(' ') != std::string_view::npos; }

bool is_named(const char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=';
}

// Writes "NAME=first:rest", and returns its end.
char* prepend(char* out, std::string_view name, std::string_view first, const char* rest) {
  out = std::copy(name.begin(), name.end(), out);
  *out++ = '=';
  out = std::copy(first.begin(), first.end(), out);
  if (rest != nullptr && *rest != '\0') {
    *out++ = ':';
    out = stpcpy(out, rest);
  }
  *out = '\0';
  return out + 1;
}

}  // namespace

ChildEnvironment::ChildEnvironment(char* const* given, bool tolerates_library) : given_(given) {
  if (!recorder_link.is_up() && tolerates_library) return;
  while (given != nullptr && given[count_] != nullptr) ++count_;
  preloaded_ = variable_value(given, kPreload);
  library_path_ = variable_value(given, kLibraryPath);
  // The library has to come first, or an allocator that a script preloads would hide it.
  const std::string_view first(preloaded_, preloaded_ != nullptr ? std::strcspn(preloaded_, ": ") : 0);
  const std::string_view file_name = Image(Image::own()).file_name();
  if (!tolerates_library) {
    drops_library_ = first.ends_with(file_name);
    if (drops_library_) preloaded_ += first.size() + std::strspn(preloaded_ + first.size(), ": ");
    return;
  }
  needs_library_ = !first.ends_with(file_name) || (must_be_searched_for() && library_path_ == nullptr);
  needs_connection_ = find_variable(given, protocol::kConnectionVariable) == nullptr;
}

size_t ChildEnvironment::bytes_needed() const {
  if (!drops_library_ && !needs_library_ && !needs_connection_) return 0;
  const auto length = [](const char* text) { return text != nullptr ? std::strlen(text) : 0; };
  return (count_ + 4) * sizeof(char*) + kPreload.size() + kLibraryPath.size() + own_path().size() + length(preloaded_) +
         length(library_path_) + 8;
}

char* const* ChildEnvironment::build(void* room) const {
  const bool changes_path = needs_library_ && must_be_searched_for();
  auto** const entries = static_cast<char**>(room);
  char** end = std::copy_if(given_, given_ + count_, entries, [&](const char* entry) {
    return !((needs_library_ || drops_library_) && is_named(entry, kPreload)) &&
           !(changes_path && is_named(entry, kLibraryPath));
  });
  auto* text = reinterpret_cast<char*>(entries + count_ + 4);
  const std::string_view path = own_path(), file_name = Image(Image::own()).file_name();
  if (changes_path) {
    text = prepend(*end++ = text, kLibraryPath, {path.data(), path.size() - file_name.size()}, library_path_);
  }
  if (needs_library_) prepend(*end++ = text, kPreload, changes_path ? file_name : path, preloaded_);
  if (drops_library_ && *preloaded_ != '\0') prepend(*end++ = text, kPreload, preloaded_, nullptr);
  if (needs_connection_) *end++ = recorder_link.connection_variable();
  *end = nullptr;
  return entries;
}

}  // namespace heapscope::preload
