#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph/links.h"

namespace heapscope::analysis {

// A container, or another field, whose blocks changed between two snapshots.
struct OwnerGrowth {
  std::vector<Link> path;  // from a root; its last link leaves the container. Leaks have their verdict for a root.
  std::string name;        // "accounts", "server.sessions[*].log"
  std::optional<trace::RootKind> root;
  bool is_guess = false;   // its path is, or that of most bytes that it gained
  trace::TypeId type = 0;  // of the container, where it is a variable or a block of its own
  std::string type_name;   // of the container, also where it is a field
  int64_t net_bytes = 0;
  int64_t net_blocks = 0;
  int64_t net_entries = 0;   // an entry may have several blocks
  trace::StackId stack = 0;  // that allocated most of what it gained, or else of what it lost
};

void sort_by_net_bytes(std::vector<OwnerGrowth>& owners);  // largest first

// Owners with a change, by `net_bytes`. They add up to the change of the live bytes, and together those that grew did
// so by no more than was born. Both graphs are of one process. `before` is null for the start of the process.
std::vector<OwnerGrowth> growth_by_owner(const MemoryGraph* before, const MemoryGraph& after);

}  // namespace heapscope::analysis
