#pragma once

#include <string>

#include "trace/file/record.h"

namespace heapscope::trace {

// The head of a kEnd chunk.
struct EndMark {
  std::string early_reason;  // why the trace stops before the recording did; usually empty
};

void fields(Is<EndMark> auto& mark, auto&& field) { field(1, mark.early_reason); }

}  // namespace heapscope::trace
