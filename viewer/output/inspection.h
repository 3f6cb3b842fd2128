#pragma once

#include <string>

#include "trace/reader.h"

namespace heapscope::output {

// What `inspect` prints of its last snapshot: the largest holders, the leaks, and the next command to type.
std::string inspection_text(const trace::Reader& reader);

}  // namespace heapscope::output
