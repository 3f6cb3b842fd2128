#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/graph/dominator_groups.h"
#include "analysis/graph/explorer.h"
#include "trace/reader.h"

namespace heapscope::web {

class Answer;

// `refusal` says why the trace supports no verdict. Leaks that were found all the same are shown, with that warning.
std::string leaks_answer(const analysis::Calls& calls, const analysis::TraceLeaks& leaks, const std::string& refusal);

std::string growth_answer(const trace::Reader& reader, const analysis::Calls& calls, std::optional<int> pid);

// `processes` is indexed by ProcessId, and empty for all.
std::string resident_answer(const trace::Reader& reader, const analysis::Calls& calls,
                            const std::vector<bool>& processes);

// The object to show first: a leak if there is one, else what retains the most. kNoNode for an empty heap.
trace::NodeId first_object(const analysis::Explorer& explorer);

std::vector<analysis::DominatorGroup> dominators_for_page(const analysis::Explorer& explorer);
std::string kinds_answer(const analysis::Calls& calls, const analysis::Explorer& explorer,
                         const std::vector<analysis::DominatorGroup>& dominators);

std::string instances_answer(const analysis::Calls& calls, const analysis::Explorer& explorer,
                             std::span<const trace::NodeId> nodes);

struct Described {
  std::string answer;
  std::vector<trace::NodeId> objects;
};

// Describes `wanted` in order, then their neighbours and theirs, until the answer mentions `node_limit` nodes.
// The first is always described.
Described objects_answer(const analysis::Calls& calls, analysis::Explorer& explorer,
                         std::span<const trace::NodeId> wanted, size_t node_limit);

// Of those nodes that have a reference count. `event_limit` is for all of them together.
std::string histories_answer(const trace::Reader& reader, const analysis::Calls& calls,
                             const analysis::Explorer& explorer, std::span<const trace::NodeId> nodes,
                             size_t event_limit);

}  // namespace heapscope::web
