#include "hooks/child_environment.h"

#include <algorithm>
#include <cstring>

#include "system/environment.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

constexpr std::string_view kPreloadSeparators = ": ";
constexpr size_t kMostAddedEntries = 5;  // four variables and the null pointer

std::string_view list_in(char* const* environment, std::string_view name) {
  const char* value = variable_value(environment, name);
  return value != nullptr ? value : "";
}

// Writes "NAME=one:two", with a terminator that `end` points at.
struct ListWriter {
  ListWriter(char* room, const char* name) : begin(room), end(stpcpy(stpcpy(room, name), "=")), value(end) {}

  void add(std::string_view entry) {
    if (entry.empty()) return;
    if (end != value) *end++ = ':';
    *(end = std::copy(entry.begin(), entry.end(), end)) = '\0';
  }

  char *begin, *end, *value;
};

}  // namespace

ChildEnvironment::ChildEnvironment(char* const* given, bool tolerates_library, const link_map* library)
    : given_(given) {
  while (given != nullptr && given[count_] != nullptr) ++count_;
  // A process that could not join still hands on the library.
  const bool is_handed_on = recorder_link.is_up() || find_variable(given, protocol::kConnectionVariable) != nullptr;
  if (has_seccomp_filters && is_handed_on) {
    char* const* told = find_variable(given, kSeccompVariable);
    tells_filters_ = told == nullptr || std::strcmp(*told, seccomp_variable()) != 0;
  }
  if (!recorder_link.is_up() && tolerates_library) return;
  file_name_ = Image(library).file_name();
  preloaded_ = list_in(given, protocol::kPreloadVariable);
  if (!tolerates_library) {
    changes_preloaded_ =
        protocol::any_entry(preloaded_, kPreloadSeparators, [&](auto entry) { return is_library(entry); });
    return;
  }
  added_ = protocol::preloading_of(library->l_name);
  // The library has to come first, or an allocator that a script preloads would hide it.
  changes_preloaded_ =
      !is_library({preloaded_.data(), std::min(preloaded_.find_first_of(kPreloadSeparators), preloaded_.size())});
  library_path_ = list_in(given, protocol::kLibraryPathVariable);
  adds_folder_ = !added_.folder.empty() &&
                 !protocol::any_entry(library_path_, ":;", [&](auto folder) { return folder == added_.folder; });
  adds_connection_ = find_variable(given, protocol::kConnectionVariable) == nullptr;
}

size_t ChildEnvironment::bytes_needed() const {
  if (!changes_preloaded_ && !adds_folder_ && !adds_connection_ && !tells_filters_) return 0;
  return (count_ + kMostAddedEntries) * sizeof(char*) + sizeof protocol::kPreloadVariable + added_.entry.size() +
         preloaded_.size() + sizeof protocol::kLibraryPathVariable + added_.folder.size() + library_path_.size() +
         2 * sizeof ":";
}

char* const* ChildEnvironment::build(void* room) const {
  auto** const entries = static_cast<char**>(room);
  char** end = std::copy_if(given_, given_ + count_, entries, [&](const char* entry) {
    return !(changes_preloaded_ && sets_variable(entry, protocol::kPreloadVariable)) &&
           !(adds_folder_ && sets_variable(entry, protocol::kLibraryPathVariable)) &&
           !(tells_filters_ && sets_variable(entry, kSeccompVariable));
  });
  auto* text = reinterpret_cast<char*>(entries + count_ + kMostAddedEntries);
  if (adds_folder_) {
    ListWriter folders(text, protocol::kLibraryPathVariable);
    folders.add(added_.folder);
    folders.add(library_path_);
    *end++ = folders.begin;
    text = folders.end + 1;
  }
  if (changes_preloaded_) {
    ListWriter libraries(text, protocol::kPreloadVariable);
    libraries.add(added_.entry);
    protocol::any_entry(preloaded_, kPreloadSeparators, [&](std::string_view entry) {
      if (!is_library(entry)) libraries.add(entry);
      return false;
    });
    if (libraries.end != libraries.value) *end++ = libraries.begin;
  }
  if (adds_connection_) *end++ = recorder_link.connection_variable();
  if (tells_filters_) *end++ = seccomp_variable();
  *end = nullptr;
  return entries;
}

}  // namespace heapscope::preload
