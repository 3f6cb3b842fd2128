#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/range_set.h"
#include "symbols/module_file.h"

namespace heapscope::record::linked {

struct EntryPoint {
  std::string_view name;
  Range code;
  std::optional<Range> cold_code;  // the part that the compiler has moved away
  std::string_view shape;          // see protocol::LinkedEntryPoint for these
  bool takes_heap = false;
  bool runs_new_handler = false;
  uint64_t visit_blocks = 0;
};

struct Allocator {
  std::string_view name;
  std::vector<EntryPoint> entry_points;  // one for each address
  uint64_t usable_size = 0;
  bool replaces_malloc = false;
  std::optional<Range> free_lists;  // a variable with stale pointers to blocks

  // Every copy of a fast path calls one of these, wherever it has been inlined.
  std::vector<uint64_t> slow_paths;
  std::vector<std::string> own_names;  // how the names of its other functions begin
};

// Each jemalloc, tcmalloc and mimalloc that the executable's symbols show. Throws Error if they are ambiguous.
std::vector<Allocator> find_allocators(symbols::ModuleFile& executable);

}  // namespace heapscope::record::linked
