#include "process/mapping.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>

namespace heapscope::process {
namespace {

// A program may keep data in a mapping that it has made inaccessible. A larger such mapping is only a reservation.
constexpr uint64_t kLargestLockedMapping = 16 << 20;

bool is_device(std::string_view name) {
  return (name.starts_with("/dev/") && !name.starts_with("/dev/zero") && !name.starts_with("/dev/shm/") &&
          !name.starts_with("/dev/hugepages/")) ||
         name.starts_with("/sys/") || name.starts_with("anon_inode:") || name.starts_with("/dmabuf") ||
         name.starts_with("[vvar");
}

}  // namespace

// As in "7f2c4000-7f2c6000 rw-p 0001e000 fe:01 5243    /usr/lib/libm.so.6".
std::optional<Mapping> parse_maps_line(std::string_view line) {
  const auto take_up_to = [&](char end) {
    const std::string_view field = line.substr(0, line.find(end));
    line.remove_prefix(std::min(line.find_first_not_of(end, field.size()), line.size()));
    return field;
  };
  const auto take_number = [&](char end, int base, uint64_t& number) {
    const std::string_view digits = take_up_to(end);
    return std::from_chars(digits.begin(), digits.end(), number, base).ec == std::errc();
  };
  Range range;
  uint64_t offset = 0, inode = 0;
  if (!take_number('-', 16, range.begin) || !take_number(' ', 16, range.end)) return std::nullopt;
  const std::string_view access = take_up_to(' ');
  if (access.size() != 4 || !take_number(' ', 16, offset) || take_up_to(' ').empty() || !take_number(' ', 10, inode)) {
    return std::nullopt;
  }
  return Mapping{range,      access[0] == 'r',  access[1] == 'w', access[3] == 's',
                 inode == 0, std::string(line), offset,           access[2] == 'x',
                 inode};
}

std::vector<Mapping> parse_mappings(const std::string& maps) {
  std::vector<Mapping> mappings;
  for (const auto& view : absl::StrSplit(maps, '\n')) {
    std::optional<Mapping> mapping = parse_maps_line({view.data(), view.size()});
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
