#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "trace/model/catalog.h"

namespace heapscope::analysis {

// The resident size of one process, or the sum over all that run: the highest sample of each of `columns` equal parts
// of the time from `from` to `to`.
std::vector<trace::ResidentSample> resident_curve(const trace::Catalog& catalog,
                                                  std::optional<trace::ProcessId> process, trace::Time from,
                                                  trace::Time to, size_t columns);

}  // namespace heapscope::analysis
