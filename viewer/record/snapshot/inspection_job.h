#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "record/recording/recording.h"
#include "record/snapshot/capture.h"

namespace heapscope::record {

// The second half of a snapshot: a worker turns the capture into a memory graph, and hands that to the trace. If it
// fails, as for lack of memory, only this snapshot is lost. The recorder owns it, and keeps it until it has an outcome.
struct InspectionJob {
  void submit(Recording& recording);

  Capture capture;

  // Set by the worker, in this order. It may touch neither the process's memory nor, then, the job again.
  std::atomic<bool> has_read_memory = false;
  std::optional<std::string> outcome;  // why it failed, or empty; set on the recorder's thread
};

std::string why_snapshot_failed(const std::exception& error);

}  // namespace heapscope::record
