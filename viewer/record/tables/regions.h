#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "snapshot/stopped_process.h"

namespace heapscope::record {

// The memory that a process mapped through the hooks. Regions never overlap.
class Regions {
 public:
  void add(const snapshot::Region& region);
  void remove(uint64_t begin, uint64_t end);
  std::vector<snapshot::Region> by_address() const;

 private:
  std::map<uint64_t, snapshot::Region> by_end_;
};

}  // namespace heapscope::record
