#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cli/command.h"
#include "trace/reader.h"

namespace heapscope::cli {

Option snapshot_option();

// What --pid says. Throws Error for a pid that is not in the trace.
std::optional<int> chosen_pid(const Arguments& arguments, const trace::Catalog& catalog);

// The snapshots that --pid and --snapshot allow: the first process's before the others', and of each the latest first.
// Throws Error if --snapshot names none.
std::vector<size_t> chosen_snapshots(const Arguments& arguments, const trace::Reader& reader);

}  // namespace heapscope::cli
