#pragma once

#include <cstddef>
#include <vector>

#include "cli/command.h"
#include "trace/reader.h"

namespace heapscope::cli {

Option snapshot_option();

// The snapshots that --pid, --process and --snapshot allow: the first process's before the others', and of each the
// latest first. Throws Error if --snapshot names none.
std::vector<size_t> chosen_snapshots(const Arguments& arguments, const trace::Reader& reader);

}  // namespace heapscope::cli
