#pragma once

#include <map>
#include <optional>

#include "trace/model/catalog.h"
#include "trace/writer.h"

namespace heapscope::record {

// The snapshot and the resident account that were taken near each process's peak so far. A higher peak often follows at
// once and replaces them, so they are written only when they have stood for a while.
class HeldPeaks {
 public:
  HeldPeaks(trace::Catalog& catalog, trace::Writer& writer) : catalog_(catalog), writer_(writer) {}

  void hold(trace::PackedSnapshot snapshot, trace::Time now);
  void hold(trace::ResidentAccount account);

  void write_settled(trace::Time now);
  void write_all() { write_settled(UINT64_MAX); }
  void write_those_of(trace::ProcessId process);

 private:
  struct Peak {
    std::optional<trace::PackedSnapshot> snapshot;
    trace::Time held_since = 0;
    std::optional<trace::ResidentAccount> account;
  };

  bool write_settled(Peak& peak, trace::Time now);  // returns whether nothing is left

  trace::Catalog& catalog_;
  trace::Writer& writer_;
  std::map<trace::ProcessId, Peak> peaks_;
};

}  // namespace heapscope::record
