#pragma once

#include <cstddef>
#include <vector>

#include "analysis/replay/scope.h"

namespace heapscope::analysis {

// The sum of the resident sizes of the scope's processes that run: the highest sample of each of `columns` equal parts
// of the time from `from` to `to`.
std::vector<trace::ResidentSample> resident_curve(const trace::Catalog& catalog, const Scope& scope, trace::Time from,
                                                  trace::Time to, size_t columns);

}  // namespace heapscope::analysis
