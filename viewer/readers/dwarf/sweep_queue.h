#pragma once

#include <algorithm>
#include <vector>

#include "support/large_vectors.h"

namespace heapscope::readers::native {

// Jobs that each read the memory at `place.address`. Those whose memory is cached are done last in, first out. The
// others wait, and are then done in one sweep by address, because in a heap that is linked at random each would cost a
// system call.
template <typename Job>
class SweepQueue {
 public:
  bool empty() const { return near_.empty() && sweep_.empty() && far_.empty(); }
  bool has_any_cached() const { return !near_.empty(); }
  void push(const Job& job, bool is_cached) { append(is_cached ? near_ : far_, job); }

  Job pop() {
    if (!near_.empty()) return take_last(near_);
    if (sweep_.empty()) {
      sweep_.swap(far_);
      const auto is_higher = [](const Job& a, const Job& b) { return a.place.address > b.place.address; };
      if (std::is_sorted(sweep_.rbegin(), sweep_.rend(), is_higher)) std::reverse(sweep_.begin(), sweep_.end());
      if (!std::is_sorted(sweep_.begin(), sweep_.end(), is_higher)) std::sort(sweep_.begin(), sweep_.end(), is_higher);
    }
    return take_last(sweep_);
  }

 private:
  std::vector<Job> near_, sweep_, far_;
};

}  // namespace heapscope::readers::native
