#pragma once

#include <span>
#include <string>

#include "analysis/graph/leaks.h"
#include "analysis/stacks/calls.h"

namespace heapscope::output {

// One printable line each.
std::string amount_text(const analysis::Amount& amount);  // "1.50 MB in 12 blocks"
std::string leaks_phrase(const analysis::Leaks& leaks);   // "1.00 MB in 10 retain cycles"
std::string cycle_phrase(const trace::Catalog& catalog, const analysis::CycleGroup& cycle);
std::string lost_phrase(const analysis::Calls& calls, trace::StackId stack, trace::TypeId type, uint64_t block_size,
                        trace::ModuleId library);
std::string overdue_phrase(const trace::Catalog& catalog, const analysis::OverdueGroup& group);

// What was set apart as harmless, in whole lines; empty if nothing was.
std::string known_text(std::span<const analysis::KnownGroup> known);

}  // namespace heapscope::output
