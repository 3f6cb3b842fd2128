#include "process/free_memory.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "process/proc_files.h"

namespace heapscope::process {
namespace {

// Where a version of control groups keeps its figures.
struct Controller {
  const char *name, *mount, *limit, *usage, *file_cache;
};
constexpr Controller kControllers[] = {
    {"", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"},
    {"memory", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"},
};

// The number after the key, or without a key the file's first word.
std::optional<uint64_t> number_in_file(const std::filesystem::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) continue;
  uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

uint64_t room_in(const Controller& controller, const std::filesystem::path& group) {
  const std::optional<uint64_t> limit = number_in_file(group / controller.limit);
  if (!limit) return UINT64_MAX;
  const uint64_t usage = number_in_file(group / controller.usage).value_or(0);
  const uint64_t reclaimable = number_in_file(group / "memory.stat", controller.file_cache).value_or(0);
  return *limit - std::min(*limit, usage - std::min(usage, reclaimable));
}

}  // namespace

uint64_t free_memory_of(int pid) {
  uint64_t room = number_in_file("/proc/meminfo", "MemAvailable:").value_or(UINT64_MAX / 1024) * 1024;
  const std::string groups = read_proc_file(pid, "cgroup");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    for (const Controller& controller : kControllers) {
      if (fields.size() != 3 || fields[1] != controller.name) continue;
      // In a container, the mount's own folder may be the process's group.
      std::filesystem::path group = controller.mount;
      room = std::min(room, room_in(controller, group));
      for (const auto& part : std::filesystem::path(fields[2]).relative_path()) {
        room = std::min(room, room_in(controller, group /= part));
      }
    }
  }
  return room;
}

}  // namespace heapscope::process
