#include "process/mapping.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

namespace heapscope::process {
namespace {

// A program may keep data where it has taken its own access away. A larger such mapping is only a reservation.
constexpr uint64_t kLargestLockedMapping = 16 << 20;

bool is_device(std::string_view name) {
  return (name.starts_with("/dev/") && !name.starts_with("/dev/zero") && !name.starts_with("/dev/shm/") &&
          !name.starts_with("/dev/hugepages/")) ||
         name.starts_with("/sys/") || name.starts_with("anon_inode:") || name.starts_with("/dmabuf") ||
         name.starts_with("[vvar");
}

}  // namespace

std::optional<Mapping> parse_maps_line(const std::string& line) {
  Range range;
  std::array<char, 5> access{};
  uint64_t offset = 0, inode = 0;
  int name_at = 0;
  if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &range.begin, &range.end,
                  access.data(), &offset, &inode, &name_at) != 5) {
    return std::nullopt;
  }
  return Mapping{range,      access[0] == 'r',     access[1] == 'w', access[3] == 's',
                 inode == 0, line.substr(name_at), offset,           access[2] == 'x',
                 inode};
}

std::vector<Mapping> parse_mappings(const std::string& maps) {
  std::vector<Mapping> mappings;
  for (const auto& view : absl::StrSplit(maps, '\n')) {
    std::optional<Mapping> mapping = parse_maps_line(std::string(view));
    if (!mapping) continue;
    const bool is_locked_away = mapping->anonymous && mapping->range.size() <= kLargestLockedMapping;
    mapping->readable = (mapping->readable || is_locked_away) && !is_device(mapping->name);
    mappings.push_back(std::move(*mapping));
  }
  return mappings;
}

std::span<const Mapping> mappings_from(std::span<const Mapping> mappings, uint64_t address) {
  return {std::partition_point(mappings.begin(), mappings.end(),
                               [&](const Mapping& mapping) { return mapping.range.end <= address; }),
          mappings.end()};
}

const Mapping* find_mapping(std::span<const Mapping> mappings, uint64_t address) {
  const std::span<const Mapping> later = mappings_from(mappings, address);
  return !later.empty() && later.front().range.contains(address) ? &later.front() : nullptr;
}

}  // namespace heapscope::process
