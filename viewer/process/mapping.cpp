#include "process/mapping.h"

#include <array>
#include <cinttypes>
#include <cstdio>

namespace heapscope::process {

std::optional<Mapping> parse_maps_line(const std::string& line) {
  Range range;
  std::array<char, 5> access{};
  uint64_t inode = 0;
  int name_at = 0;
  if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64 " %n", &range.begin, &range.end,
                  access.data(), &inode, &name_at) != 4) {
    return std::nullopt;
  }
  return Mapping{range, access[0] == 'r', access[1] == 'w', access[3] == 's', inode == 0, line.substr(name_at)};
}

}  // namespace heapscope::process
