#pragma once

#include <string>

#include "record/launch/launch.h"

namespace heapscope::record {

// Writes a trace with one snapshot, of a core file. `root` is a folder that stands for "/" of the process, or empty.
// Throws Error.
Outcome inspect_core(const std::string& path, const std::string& root, const Options& options);

}  // namespace heapscope::record
