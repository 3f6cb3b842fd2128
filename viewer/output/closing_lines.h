#pragma once

#include <string>

namespace heapscope::output {

// What `record` and `attach` print when the trace is whole: the peak, the leaks, and the next command to type.
// Reads no events of an exact trace, and does not throw.
std::string closing_lines(const std::string& path);

}  // namespace heapscope::output
