#pragma once

#include <optional>
#include <string>

#include "support/range_set.h"

namespace heapscope::process {

// A line of /proc/PID/maps, or a heading of smaps, as the kernel has it.
struct Mapping {
  Range range;
  bool readable = false;
  bool writable = false;
  bool shared = false;
  bool anonymous = false;  // backed by no file
  std::string name;
};

std::optional<Mapping> parse_maps_line(const std::string& line);

}  // namespace heapscope::process
