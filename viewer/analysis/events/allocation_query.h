#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/events/allocations.h"

namespace heapscope::analysis {

// Which of the blocks a question is about.
enum class Lifespan : uint8_t {
  kAll,         // allocated in the range
  kPersistent,  // of those, the ones that were not freed by its end
  kAtMoment,    // alive at its end
  kAtPeak,      // alive at its highest point, however old
};

struct AllocationQuery {
  Scope scope;
  Lifespan lifespan = Lifespan::kAll;
  GroupBy by = GroupBy::kFunction;
  Order order = Order::kBytes;
  std::string match;        // only groups with this text in their name, type, or any function of their stack
  bool keep_freed = false;  // also groups that have no block of the lifespan
  size_t limit = SIZE_MAX;
};

// For kAtMoment and kAtPeak, `persistent` is what was alive then.
struct AllocationAnswer {
  Scope scope;  // for kAtPeak, from the start to the peak
  std::vector<Group> groups;
  size_t group_count = 0;  // before the limit
  Group total;             // likewise
};

AllocationAnswer answer(const trace::Reader& reader, const Calls& calls, const AllocationQuery& query);

}  // namespace heapscope::analysis
