#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <tuple>
#include <vector>

#include "analysis/activity/activity.h"

namespace heapscope::analysis {

// Numbers the distinct triples of stack, type and thread.
class Origins {
 public:
  struct Entry {
    trace::StackId stack;
    trace::TypeId type;
    trace::ThreadId thread;
  };

  explicit Origins(const trace::Catalog& catalog) : latest_(catalog.stacks.size()) {}

  uint32_t of(const trace::Event& event) {
    const Latest& latest = latest_[event.stack];
    return latest.thread == event.thread && latest.type == event.type ? latest.origin : look_up(event);
  }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  struct Latest {
    trace::ThreadId thread = kMergedId;
    trace::TypeId type = 0;
    uint32_t origin = 0;
  };

  uint32_t look_up(const trace::Event& event);

  std::vector<Latest> latest_;  // by stack. Most stacks have one origin, and those never enter `shared_`.
  absl::flat_hash_map<std::tuple<trace::StackId, trace::TypeId, trace::ThreadId>, uint32_t> shared_;
  std::vector<Entry> entries_;
};

// What a first pass over the events must find out before they can be counted into cells.
struct Survey {
  Origins origins;
  std::vector<Amount> allocated;  // by origin
  std::vector<double> weights;    // by origin: its shares of the calls, the bytes, the highs and what was never freed
  std::vector<Moment> moments;
  std::vector<bool> essential;        // by moment: the ends, the peaks, marks, snapshots and what was pinned
  std::vector<uint64_t> process_end;  // by process: the index of that event, or UINT64_MAX
};

Survey survey_activity(const trace::Reader& reader, const ActivityQuery& query);

}  // namespace heapscope::analysis
