#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "trace/reader.h"

namespace heapscope::cli {

Option snapshot_option(std::string_view usual = "the last");

// The snapshots that --pid, --process and --snapshot allow: the first process's before the others', and of each the
// latest first. Throws Error if --snapshot names none.
std::vector<size_t> chosen_snapshots(const Arguments& arguments, const trace::Reader& reader);

// The same, but without --snapshot the largest first.
std::vector<size_t> snapshots_for_holders(const Arguments& arguments, const trace::Reader& reader);

}  // namespace heapscope::cli
