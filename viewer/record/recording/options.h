#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "symbols/debug_collection.h"

namespace heapscope::record {

// A snapshot is due when a process first grows past one of these. It is named as the user typed it.
struct Thresholds {
  struct Size {
    std::string name;
    uint64_t bytes = 0;  // resident
  };
  struct Share {
    std::string name;
    double of_limit = 0;
    bool is_default = false;
  };

  bool empty() const { return sizes.empty() && shares.empty(); }

  std::vector<Size> sizes;    // ascending
  std::vector<Share> shares;  // likewise
};

// What the user asked of a recording.
struct Options {
  std::string output;  // empty for the default name; %p stands for the process id
  bool force = false;
  uint64_t keep = 0;               // the most bytes of disk that the trace takes; 0 for the default
  std::string refcounts;           // a pattern of type names; empty for none
  uint64_t snapshot_interval = 0;  // in nanoseconds; 0 for none
  Thresholds thresholds;
  bool snapshot_at_peak = false;
  bool snapshot_at_exit = true;
  bool snapshot_at_detach = false;
  uint64_t sample_bytes = 0;          // 0 to record every block
  std::vector<std::string> programs;  // patterns of those to trace; none for all
  bool keeps_arguments = false;
  bool waits_for_descendants = false;
  bool disregards_lsan = false;
  std::shared_ptr<const symbols::DebugCollection> debug_files;  // for `inspect`; may be null
};

}  // namespace heapscope::record
