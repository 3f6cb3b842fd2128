#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace heapscope::process {

struct MemoryUse {
  uint64_t room() const { return limit - used; }

  uint64_t limit = 0;
  uint64_t used = 0;             // without the caches that the kernel would drop before it killed; at most the limit
  std::filesystem::path folder;  // of the group that has this limit
};

// The control group that accounts for a process's memory, of version 1 or 2, with the groups above it.
class MemoryGroup {
 public:
  // `membership` is the text of the process's cgroup file.
  MemoryGroup(int pid, const std::string& membership, const std::filesystem::path& mounts = "/sys/fs/cgroup");
  explicit MemoryGroup(int pid);

  // The limit that leaves the least room, if there is any. One that only throttles counts too.
  std::optional<MemoryUse> tightest_limit() const;

  bool lies_within(const std::filesystem::path& folder) const;

  // How many of its processes the kernel has killed for memory. Nothing if it does not count them, or is gone.
  std::optional<uint64_t> kills() const;

  struct Files;

 private:
  struct Level {
    const Files* files;
    std::filesystem::path folder;
  };
  std::vector<Level> levels_;  // the outermost first
};

uint64_t kills_on_machine();  // for memory, in any group

// How many more bytes the process can take before the machine runs out, or one of its control groups meets its limit.
uint64_t free_memory_of(int pid);

// How long the next poll of the memory can wait, if this many more bytes would call for action.
std::chrono::nanoseconds time_to_fill(uint64_t bytes);

}  // namespace heapscope::process
