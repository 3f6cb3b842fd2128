#pragma once

#include <optional>

#include "record/recording/recording.h"
#include "trace/model/resident_account.h"
#include "trace/model/snapshot.h"

namespace heapscope::record {

// The snapshot and the resident account that were taken near a process's peak so far. A higher peak often follows at
// once and replaces them, so they are written only when they have stood for a while.
class HeldPeaks {
 public:
  explicit HeldPeaks(Recording& recording) : recording_(recording) {}

  void hold(trace::Snapshot snapshot) { snapshot_ = std::move(snapshot); }
  void hold(trace::ResidentAccount account) { account_ = std::move(account); }

  void write_settled(trace::Time now);
  void write_all() { write_settled(UINT64_MAX); }

 private:
  Recording& recording_;
  std::optional<trace::Snapshot> snapshot_;
  std::optional<trace::ResidentAccount> account_;
};

}  // namespace heapscope::record
