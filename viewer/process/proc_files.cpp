#include "process/proc_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "support/descriptor.h"

#include "support/error.h"

namespace heapscope::process {
namespace {

template <typename Number = int>
Number number_in(absl::string_view text) {
  Number number = 0;
  return absl::SimpleAtoi(text, &number) ? number : 0;
}

std::vector<int> numbers_in_folder(int pid, std::string_view name) {
  std::vector<int> numbers;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/{}", pid, name), gone), end; entry != end;
       entry.increment(gone)) {
    numbers.push_back(number_in(entry->path().filename().string()));
  }
  return numbers;
}

}  // namespace

Descriptor open_proc_file(int pid, const std::string& name) {
  return open_for_reading(fmt::format("/proc/{}/{}", pid, name));
}

std::string read_proc_file(int pid, const std::string& name) {
  const Descriptor file = open_proc_file(pid, name);
  std::string text;
  char buffer[16384];
  for (ssize_t size = 0; (size = read(file.get(), buffer, sizeof buffer)) > 0;) text.append(buffer, size);
  return text;
}

std::optional<TaskStatus> task_status(int tid) {
  const std::string text = read_proc_file(tid, fmt::format("task/{}/stat", tid));
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  constexpr uint32_t kExitingFlag = 4;  // PF_EXITING
  // Fields 3, 4, 52, 22 and 9 of proc(5).
  const std::vector<absl::string_view> fields = absl::StrSplit(absl::string_view(text).substr(name_end + 2), ' ');
  if (fields.size() < 50) return std::nullopt;
  return TaskStatus{fields[0] == "Z" || fields[0] == "X",
                    number_in(fields[1]),
                    number_in(fields[49]),
                    fields[0] == "T",
                    number_in<uint64_t>(fields[19]),
                    fields[0] == "S",
                    (number_in<uint32_t>(fields[6]) & kExitingFlag) != 0};
}

std::string status_line(int tid, const std::string& key) {
  const std::string text = read_proc_file(tid, "status"), label = "\n" + key + ":";
  const size_t at = text.find(label);
  return at == std::string::npos ? "" : text.substr(at + label.size(), text.find('\n', at + 1) - at - label.size());
}

bool catches_signal(int tid, int signal) {
  return (std::strtoull(status_line(tid, "SigCgt").c_str(), nullptr, 16) >> (signal - 1) & 1) != 0;
}

bool has_pending_handler(int tid) {
  const auto signals = [&](const char* key) { return std::strtoull(status_line(tid, key).c_str(), nullptr, 16); };
  const uint64_t pending = signals("SigPnd") | signals("ShdPnd");
  return pending != 0 && (pending & signals("SigCgt") & ~signals("SigBlk")) != 0;
}

std::vector<int64_t> status_numbers(int tid, const std::string& key) {
  const std::string line = status_line(tid, key);
  std::vector<int64_t> numbers;
  for (const absl::string_view word : absl::StrSplit(line, '\t', absl::SkipEmpty()))
    numbers.push_back(number_in<int64_t>(word));
  return numbers;
}

bool has_ended(int tid) { return task_status(tid).value_or(TaskStatus{true}).has_ended; }

bool is_running(int pid) { return !has_ended(running_thread_of(pid)); }

void require_process(int pid) {
  const std::vector<int64_t> process = status_numbers(pid, "Tgid");
  if (process.empty() || !is_running(pid)) throw Error("there is no running process {}", pid);
  if (process[0] != pid) throw Error("{} is a thread; its process is {}", pid, process[0]);
}

std::string task_name(int pid, int tid) {
  std::string name = read_proc_file(pid, fmt::format("task/{}/comm", tid));
  if (!name.empty()) name.pop_back();
  return name;
}

std::vector<int> threads_of(int pid) { return numbers_in_folder(pid, "task"); }

std::vector<int> descriptors_of(int pid) { return numbers_in_folder(pid, "fd"); }

std::vector<int> children_of(int pid) {
  std::vector<int> children;
  for (const int tid : threads_of(pid)) {
    const std::string list = read_proc_file(pid, fmt::format("task/{}/children", tid));
    for (const absl::string_view child : absl::StrSplit(list, ' ', absl::SkipWhitespace())) {
      children.push_back(number_in(child));
    }
  }
  return children;
}

std::vector<std::string> arguments_of(int pid) {
  std::vector<std::string> arguments = absl::StrSplit(read_proc_file(pid, "cmdline"), '\0');
  arguments.pop_back();
  return arguments;
}

std::string executable_of(int pid) {
  std::error_code closed;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), closed);
}

ResidentSize resident_size_of(int pid) {
  const std::vector<std::string> pages = absl::StrSplit(read_proc_file(pid, "statm"), ' ');
  if (pages.size() < 3) return {};
  const uint64_t page_size = sysconf(_SC_PAGESIZE), all = number_in<uint64_t>(pages[1]);
  return {all * page_size, (all - std::min(all, number_in<uint64_t>(pages[2]))) * page_size};
}

int running_thread_of(int pid) {
  if (!has_ended(pid)) return pid;
  for (const int tid : threads_of(pid)) {
    if (!has_ended(tid)) return tid;
  }
  return pid;
}

}  // namespace heapscope::process
