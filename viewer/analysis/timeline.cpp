#include "analysis/timeline.h"

#include <algorithm>
#include <utility>

#include "analysis/totals.h"

namespace heapscope::analysis {
namespace {

// Live bytes, divided among the series of a timeline.
class SeriesBytes {
 public:
  SeriesBytes(const Calls& calls, GroupBy by, const std::vector<uint64_t>& keys)
      : calls_(calls), by_(by), bytes_(keys.size() + 1), of_process_(calls.catalog().processes.size()) {
    for (size_t series = 0; series < keys.size(); ++series) series_of_key_.try_emplace(keys[series], series);
  }

  void apply(const trace::Event& event, uint64_t bytes) {
    std::vector<uint64_t>& own = of_process_[event.process];
    if (event.kind == trace::EventKind::kProcessEnd) {
      for (size_t series = 0; series < own.size(); ++series) bytes_[series] -= own[series];
      own = {};
      return;
    }
    if (own.empty()) own.resize(bytes_.size());
    const auto found = series_of_key_.find(group_key(calls_, by_, event));
    const size_t series = found == series_of_key_.end() ? bytes_.size() - 1 : found->second;
    const uint64_t change = event.kind == trace::EventKind::kAllocate ? bytes : 0 - bytes;
    own[series] += change;
    bytes_[series] += change;
  }

  const std::vector<uint64_t>& bytes() const { return bytes_; }

 private:
  const Calls& calls_;
  GroupBy by_;
  absl::flat_hash_map<uint64_t, size_t> series_of_key_;
  std::vector<uint64_t> bytes_;
  std::vector<std::vector<uint64_t>> of_process_;
};

}  // namespace

std::vector<TimeSlice> timeline(const trace::Reader& reader, const Calls& calls, const Scope& scope, size_t slices,
                                GroupBy by, const std::vector<uint64_t>& keys) {
  if (slices == 0) return {};
  const trace::Time begin = time_of(reader, scope.from);
  const trace::Time span = std::max(time_of(reader, scope.to), begin) - begin;
  const auto boundary = [&](size_t slice) { return begin + span / slices * slice + span % slices * slice / slices; };

  LiveBytes live(reader.catalog());
  SeriesBytes series(calls, by, keys);
  std::vector<TimeSlice> line;
  // The series are copied only when the live bytes turn down from a new height, not at each step up.
  bool at_height = false;
  const auto leave_height = [&] {
    if (std::exchange(at_height, false)) line.back().stacked = series.bytes();
  };
  const auto open_slice = [&] {
    leave_height();
    line.push_back({boundary(line.size()), boundary(line.size() + 1), {}, live.total(), live.total(), series.bytes()});
  };
  replay(reader, scope, [&](const Batch& batch) {
    for (const trace::Event& event : batch.events) {
      if (event.kind == trace::EventKind::kCount || !scope.has(event)) continue;
      while (batch.in_range && line.size() < slices && (line.empty() || event.time >= line.back().end)) open_slice();
      if (event.kind != trace::EventKind::kAllocate) leave_height();
      const Amount amount = live.apply(event);
      series.apply(event, amount.bytes);
      if (!batch.in_range) continue;
      TimeSlice& slice = line.back();
      if (event.kind == trace::EventKind::kAllocate) slice.allocated += amount;
      slice.end_bytes = live.total();
      if (live.total() > slice.peak_bytes) {
        slice.peak_bytes = live.total();
        at_height = true;
      }
    }
  });
  while (line.size() < slices) open_slice();
  leave_height();
  return line;
}

}  // namespace heapscope::analysis
