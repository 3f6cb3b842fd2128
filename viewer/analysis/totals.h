#pragma once

#include <cstdint>
#include <vector>

#include "analysis/sampling.h"
#include "analysis/scope.h"

namespace heapscope::analysis {

// The live bytes of a process tree. A process that ends takes its blocks with it.
class LiveBytes {
 public:
  explicit LiveBytes(const trace::Catalog& catalog)
      : sample_bytes_(catalog.settings.sample_bytes), of_process_(catalog.processes.size()) {}

  Amount apply(const trace::Event& event);  // returns what an allocated or freed block stands for
  uint64_t total() const { return total_; }

 private:
  uint64_t sample_bytes_;
  std::vector<uint64_t> of_process_;
  uint64_t total_ = 0;
};

struct Totals {
  Amount allocated;
  Amount persistent;        // allocated in the range and not freed by its end
  uint64_t peak_bytes = 0;  // the most alive at once within the range, older blocks included
  trace::Time peak_time = 0;
  Moment peak = kStart;
};

// Reads no events for the whole of an exact trace, or of one of its processes.
Totals totals(const trace::Reader& reader, const Scope& scope = {});

}  // namespace heapscope::analysis
