#pragma once

#include "analysis/policy/suppressions.h"
#include "cli/command.h"

namespace heapscope::cli {

Option suppressions_option();
Option include_known_option();
analysis::Suppressions load_suppressions(const Arguments& arguments);

}  // namespace heapscope::cli
