#include "process/memory_group.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <span>

#include "process/proc_files.h"

namespace heapscope::process {

// Where a version of control groups keeps its figures.
struct MemoryGroup::Files {
  const char *controller, *mount, *usage, *events;
  std::vector<const char*> limits;
  std::vector<std::string_view> caches;  // keys of memory.stat
};

namespace {

namespace fs = std::filesystem;

const MemoryGroup::Files kVersions[] = {
    {"",
     "",
     "memory.current",
     "memory.events",
     {"memory.max", "memory.high"},
     {"inactive_file", "active_file", "slab_reclaimable"}},
    {"memory",
     "memory",
     "memory.usage_in_bytes",
     "memory.oom_control",
     {"memory.limit_in_bytes"},
     {"total_inactive_file", "total_active_file"}},
};

// Version 1 spells "max" as a number beyond this.
constexpr uint64_t kNoLimit = uint64_t{1} << 62;

std::optional<uint64_t> number_in_file(const fs::path& path) {
  uint64_t number = 0;
  return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

// Of the numbers that follow these keys. Nothing if the file has none of them.
std::optional<uint64_t> sum_in_file(const fs::path& path, const std::vector<std::string_view>& keys) {
  std::ifstream file(path);
  std::optional<uint64_t> sum;
  for (std::string line; std::getline(file, line);) {
    const std::string_view key = std::string_view(line).substr(0, line.find(' '));
    if (absl::c_linear_search(keys, key)) sum = sum.value_or(0) + std::strtoull(&line[key.size()], nullptr, 10);
  }
  return sum;
}

fs::path joined(fs::path folder, std::span<const std::string> parts) {
  for (const std::string& part : parts) folder /= part;
  return folder;
}

}  // namespace

MemoryGroup::MemoryGroup(int pid) : MemoryGroup(pid, read_proc_file(pid, "cgroup")) {}

MemoryGroup::MemoryGroup(int pid, const std::string& membership, const fs::path& mounts) {
  for (const absl::string_view line : absl::StrSplit(membership, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    const std::vector<std::string> path = absl::StrSplit(fields[2], '/', absl::SkipEmpty());
    for (const Files& files : kVersions) {
      if (!absl::c_linear_search(controllers, files.controller)) continue;
      std::error_code closed;
      fs::path folder = mounts / files.mount;
      std::span<const std::string> parts = path;
      const auto is_found = [&] {
        return !absl::c_linear_search(parts, "..") && fs::exists(joined(folder, parts), closed);
      };
      // A container mounts only its own part of the tree, and a container beside it cannot see that part.
      if (!is_found()) folder = fmt::format("/proc/{}/root{}", pid, folder.string());
      while (!parts.empty() && !is_found()) parts = parts.subspan(1);
      for (size_t depth = 0; depth <= parts.size(); ++depth) {
        const fs::path level = joined(folder, parts.first(depth));
        if (fs::exists(level / files.limits.front(), closed)) levels_.push_back({&files, level});
      }
    }
  }
}

std::optional<MemoryUse> MemoryGroup::tightest_limit() const {
  std::optional<MemoryUse> tightest;
  for (const auto& [files, folder] : levels_) {
    uint64_t limit = kNoLimit;
    for (const char* name : files->limits) limit = std::min(limit, number_in_file(folder / name).value_or(kNoLimit));
    if (limit == kNoLimit) continue;
    const uint64_t caches = sum_in_file(folder / "memory.stat", files->caches).value_or(0);
    const uint64_t usage = number_in_file(folder / files->usage).value_or(0);
    const MemoryUse use = {limit, std::min(limit, usage - std::min(usage, caches)), folder};
    if (!tightest || use.room() < tightest->room()) tightest = use;
  }
  return tightest;
}

bool MemoryGroup::lies_within(const fs::path& folder) const {
  std::error_code gone;
  return std::ranges::any_of(levels_, [&](const Level& level) { return fs::equivalent(level.folder, folder, gone); });
}

std::optional<uint64_t> MemoryGroup::kills() const {
  if (levels_.empty()) return std::nullopt;
  return sum_in_file(levels_.back().folder / levels_.back().files->events, {"oom_kill"});
}

uint64_t kills_on_machine() { return sum_in_file("/proc/vmstat", {"oom_kill"}).value_or(0); }

uint64_t free_memory_of(int pid) {
  const uint64_t on_machine = sum_in_file("/proc/meminfo", {"MemAvailable:"}).value_or(UINT64_MAX / 1024) * 1024;
  const std::optional<MemoryUse> use = MemoryGroup(pid).tightest_limit();
  return use ? std::min(on_machine, use->room()) : on_machine;
}

std::chrono::nanoseconds time_to_fill(uint64_t bytes) {
  constexpr uint64_t kBytesPerNanosecond = 2;  // about what a thread can fault in
  return std::chrono::nanoseconds(std::clamp<uint64_t>(bytes / kBytesPerNanosecond, 10'000'000, 100'000'000));
}

}  // namespace heapscope::process
