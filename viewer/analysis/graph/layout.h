#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/graph/retention.h"

namespace heapscope::analysis {

// Bytes of an instance that no field covers.
struct Gap {
  uint64_t offset = 0;
  uint64_t size = 0;
  bool is_header = false;  // before the first field: the runtime's words, not padding
};

std::vector<Gap> gaps_of(const trace::Type& type);
uint64_t padding_of(const trace::Type& type);

// What one instance of a type costs.
struct Layout {
  trace::TypeId type = 0;
  std::vector<Gap> gaps;
  uint64_t padding = 0;

  bool is_walked = false;       // so the block is one that a snapshot has, and the request is only the type's size
  bool was_allocated = false;   // if not, the next two say what a block of its own would take
  uint64_t requested_size = 0;  // of most of its blocks
  uint64_t block_size = 0;

  std::optional<size_t> snapshot;  // that has live instances, and gives what follows
  uint64_t live_count = 0;
  uint64_t retained_bytes = 0;  // by all of them together
  std::vector<RetainedType> retained;
};

// One for each type of that name that has a layout; several files or programs may each define their own. Throws Error
// unless the text stands for exactly one such name. Looks through `snapshots` in order.
std::vector<Layout> find_layouts(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                 std::string_view name);

}  // namespace heapscope::analysis
