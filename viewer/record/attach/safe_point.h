#pragma once

#include <span>

#include "platform/native/registers.h"
#include "record/attach/process_code.h"

namespace heapscope::record {

// Whether a thread that stands here could call dlopen: it is in the middle of nothing that dlopen or malloc uses. The
// other threads run meanwhile, so whatever they hold is released in time.
bool is_safe_point(std::span<const ProcessCode::Frame> stack, const platform::Registers& registers);

}  // namespace heapscope::record
