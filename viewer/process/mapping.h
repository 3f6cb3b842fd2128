#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/range_set.h"

namespace heapscope::process {

// The code that the kernel maps into every process, which has no file.
inline constexpr std::string_view kVdsoName = "[vdso]";

// A line of /proc/PID/maps, or a heading of smaps, as the kernel has it.
struct Mapping {
  Range range;
  bool readable = false;
  bool writable = false;
  bool shared = false;
  bool anonymous = false;  // backed by no file
  std::string name;
  uint64_t offset = 0;  // in its file
  bool executable = false;
  uint64_t inode = 0;

  bool is_vdso() const { return name == kVdsoName; }
};

std::optional<Mapping> parse_maps_line(std::string_view line);

// Here `readable` says whether a mapping is worth reading: not a device, where a read may have effects, but perhaps
// memory that the program has closed to itself.
std::vector<Mapping> parse_mappings(const std::string& maps);

// The mappings must ascend.
std::span<const Mapping> mappings_from(std::span<const Mapping> mappings, uint64_t address);  // those that end after it
const Mapping* find_mapping(std::span<const Mapping> mappings, uint64_t address);

}  // namespace heapscope::process
