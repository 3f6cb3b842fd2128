#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/graph/memory_graph.h"
#include "analysis/stacks/calls.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// The references that one field, or all elements of one kind of container, hold to the blocks of a type.
struct Holder {
  std::string name;  // "Record.title", "GPtrArray storage[*]", or a root's name
  uint64_t references = 0;
};

// The blocks of one type in a snapshot, or those without a type that one function is responsible for.
struct Population {
  trace::TypeId type = 0;
  FunctionId function = 0;  // if they have no type; 0 if they have no stack either
  uint64_t count = 0;
  uint64_t count_at_peak = 0;      // of its process, which a snapshot only comes near
  bool has_walked_blocks = false;  // which no event tells of, so that the count at the peak leaves them out
  uint64_t bytes = 0;              // requested
  uint64_t retained_bytes = 0;     // by all of them together
  uint64_t block_bytes = 0;        // that the allocator gave
  uint64_t instance_size = 0;      // 0 if unknown, as where its blocks have several types of that name
  uint64_t padding = 0;            // in one instance
  uint64_t spare_bytes = 0;
  std::vector<Holder> holders;  // most references first
};

// Largest first.
std::vector<Population> take_census(const trace::Reader& reader, const Calls& calls, size_t snapshot);

}  // namespace heapscope::analysis
