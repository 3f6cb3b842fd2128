#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "analysis/replay/sampling.h"
#include "analysis/replay/scope.h"

namespace heapscope::analysis {

// The live bytes of a process tree. A process that ends takes its blocks with it.
class LiveBytes {
 public:
  explicit LiveBytes(const trace::Catalog& catalog)
      : sample_bytes_(catalog.settings.sample_bytes), of_process_(catalog.processes.size()) {}

  // Returns what an allocated or freed block stands for.
  Amount apply(const trace::Event& event) {
    uint64_t& of_process = of_process_[event.process];
    if (!event.allocates_or_frees()) [[unlikely]] {
      if (event.kind == trace::EventKind::kProcessEnd) total_ -= std::exchange(of_process, 0);
      return {};
    }
    const Amount amount = weigh(sample_bytes_, event.size, event.block);
    const uint64_t change = change_by(event.kind, amount).bytes;
    of_process += change;
    total_ += change;
    return amount;
  }

  void apply(const FoldedChange& change) {
    of_process_[change.origin.process] += change.live().bytes;
    total_ += change.live().bytes;
  }

  uint64_t total() const { return total_; }

 private:
  uint64_t sample_bytes_;
  std::vector<uint64_t> of_process_;
  uint64_t total_ = 0;
};

struct RangeTotals {
  Amount allocated;
  Amount persistent;        // allocated in the range and not freed by its end
  uint64_t peak_bytes = 0;  // the most alive at once within the range, older blocks included
  trace::Time peak_time = 0;
  Moment peak = kStart;
};

// Reads no events for the whole of an exact trace, or of one of its processes.
RangeTotals totals(const trace::Reader& reader, const Scope& scope = {});

}  // namespace heapscope::analysis
