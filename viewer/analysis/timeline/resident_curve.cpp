#include "analysis/timeline/resident_curve.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace heapscope::analysis {

std::vector<trace::ResidentSample> resident_curve(const trace::Catalog& catalog, const Scope& scope, trace::Time from,
                                                  trace::Time to, size_t columns) {
  std::vector<trace::ResidentSample> samples;
  for (const trace::ResidentSample& sample : catalog.resident) {
    if (scope.has(sample.process)) samples.push_back(sample);
  }
  for (trace::ProcessId id = 0; id < catalog.processes.size(); ++id) {
    if (scope.has(id) && catalog.processes[id].ending != trace::Ending::kRunning)
      samples.push_back({id, catalog.processes[id].end, 0});
  }
  std::stable_sort(samples.begin(), samples.end(), [](const auto& a, const auto& b) { return a.time < b.time; });

  const trace::Time width = (to - from) / columns + 1;
  std::vector<uint64_t> latest(catalog.processes.size());
  std::vector<trace::ResidentSample> curve;
  uint64_t total = 0;
  for (const trace::ResidentSample& sample : samples) {
    total += sample.bytes - std::exchange(latest[sample.process], sample.bytes);
    if (sample.time > to || total == 0) continue;
    const trace::ResidentSample point{sample.process, std::max(sample.time, from), total};
    if (curve.empty() || (curve.back().time - from) / width != (point.time - from) / width) {
      curve.push_back(point);
    } else if (total > curve.back().bytes || sample.time < from) {
      curve.back() = point;
    }
  }
  return curve;
}

}  // namespace heapscope::analysis
