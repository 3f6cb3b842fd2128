#include "analysis/events/allocation_query.h"

#include <algorithm>

#include "analysis/replay/totals.h"
#include "names/names.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

void keep_matching(const Calls& calls, const AllocationQuery& query, std::vector<Group>& groups) {
  const trace::Catalog& catalog = calls.catalog();
  const std::string pattern = "*" + query.match + "*";
  if (query.by != GroupBy::kStack) {
    std::erase_if(groups, [&](const Group& group) {
      const std::string name = group_name(calls, query.by, group.key);
      return !glob_matches(pattern, name) && !glob_matches(pattern, names::short_type(name, SIZE_MAX));
    });
    return;
  }
  std::vector<bool> functions(calls.function_count()), stacks(catalog.stacks.size());
  for (FunctionId function = 0; function < functions.size(); ++function) {
    const std::string name = calls.function_name(function);
    functions[function] = glob_matches(pattern, name) || glob_matches(pattern, names::short_function(name));
  }
  for (trace::StackId stack = 1; stack < stacks.size(); ++stack) {
    const std::span<const Call> frame = calls.of_frame(catalog.stacks[stack].frame);
    stacks[stack] = stacks[catalog.stacks[stack].caller] ||
                    std::any_of(frame.begin(), frame.end(), [&](const Call& call) { return functions[call.function]; });
  }
  std::erase_if(groups, [&](const Group& group) {
    return !stacks[group.stack] && !glob_matches(pattern, catalog.types[group.type].name);
  });
}

}  // namespace

AllocationAnswer answer(const trace::Reader& reader, const Calls& calls, const AllocationQuery& query) {
  AllocationAnswer found{.scope = query.scope};
  if (query.lifespan == Lifespan::kAtPeak) {
    found.scope.to = totals(reader, query.scope).peak;
    found.scope.from = kStart;
  }
  found.groups = group_allocations(reader, calls, found.scope, query.by);
  if (query.lifespan == Lifespan::kAtPeak || query.lifespan == Lifespan::kAtMoment) {
    for (Group& group : found.groups) group.persistent = group.live;
  }
  if (query.lifespan != Lifespan::kAll && !query.keep_freed) {
    std::erase_if(found.groups, [](const Group& group) { return group.persistent.count == 0; });
  }
  if (!query.match.empty()) keep_matching(calls, query, found.groups);
  found.group_count = found.groups.size();
  found.total = sum(found.groups);
  rank(found.groups, query.order, query.limit);
  return found;
}

}  // namespace heapscope::analysis
