#pragma once

#include <string>

#include "trace/reader.h"

namespace heapscope::output {

// What `inspect` prints: the holders of its largest snapshot, the leaks of its last, and the next command to type.
std::string inspection_text(const trace::Reader& reader);

}  // namespace heapscope::output
