#include "record/core/public_arguments.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "common/executable.h"
#include "process/proc_files.h"
#include "support/text.h"

namespace heapscope::record {
namespace {

constexpr char kHiddenText[] = "...";

// How much of the word is the name of an option. After one dash that is a single letter, since nothing distinguishes
// -name from -pPASSWORD.
size_t option_name_length(std::string_view word) {
  if (word == "-" || word == "--") return word.size();
  if (word.size() > 1 && word[0] == '-' && absl::ascii_isalpha(word[1])) return 2;
  if (word.size() < 3 || !word.starts_with("--") || !absl::ascii_isalpha(word[2])) return 0;
  const size_t end =
      std::min(word.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"), word.size());
  return end + (end < word.size() && word[end] == '=');
}

}  // namespace

std::vector<std::string> public_arguments(std::vector<std::string> arguments, const std::string& program,
                                          const std::function<bool(const std::string&)>& is_file) {
  // A program that sets its title writes it over the first argument, and pads it with empty ones.
  while (!arguments.empty() && arguments.back().empty()) arguments.pop_back();
  if (arguments.empty()) return arguments;
  const std::string& name = arguments.front();
  const std::string_view own_name = base_name(program), folder(program.data(), program.size() - own_name.size());
  const bool is_program =
      name == own_name || (!name.empty() && (is_file(std::string(folder) + name) ||
                                             protocol::search_path(name.c_str(), std::getenv("PATH"), is_file)));
  if (!is_program) arguments.front() = program.empty() ? kHiddenText : program;

  for (auto word = arguments.begin() + 1; word != arguments.end(); ++word) {
    const size_t kept = option_name_length(*word);
    if (kept != word->size() && !is_file(word->substr(kept))) *word = word->substr(0, kept) + kHiddenText;
  }
  return arguments;
}

bool exists_for(int pid, const std::string& path) {
  const std::string whole = fmt::format("/proc/{}/{}/{}", pid, path.starts_with('/') ? "root" : "cwd", path);
  struct stat status = {};
  return fstatat(AT_FDCWD, whole.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}

PublicThreadNames::PublicThreadNames(int pid, const std::string& program, const std::vector<std::string>& arguments,
                                     bool keeps_all)
    : pid_(pid), keeps_all_(keeps_all) {
  constexpr size_t kLongestName = 15, kWordsUpToScript = 3;
  const auto add = [&](const std::string& path) { own_names_.emplace_back(base_name(path).substr(0, kLongestName)); };
  std::for_each_n(arguments.begin(), std::min(arguments.size(), kWordsUpToScript), add);
  add(program);
}

std::string PublicThreadNames::publish(std::string name, bool is_first_thread) {
  if (keeps_all_ || name.empty() || std::ranges::find(own_names_, name) != own_names_.end()) return name;
  if (is_first_thread || name == process::task_name(pid_, pid_)) title_ = name;
  return name == title_ ? own_names_.front() : name;
}

}  // namespace heapscope::record
