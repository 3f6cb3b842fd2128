#pragma once

#include <cstdint>

namespace heapscope::trace {

// Indexes into the tables of a Catalog. All hold for the whole trace, across processes.
using StringId = uint32_t;   // 0 is the empty string
using ModuleId = uint32_t;   // 0 stands for code outside every file
using FrameId = uint32_t;    // 0 is kCutFrame
using StackId = uint32_t;    // 0 is the empty stack
using TypeId = uint32_t;     // 0 is the unknown type
using ProcessId = uint32_t;  // 0 is the first process; exec starts a new one with the same pid
using ThreadId = uint32_t;

// The outermost frame of a stack that does not reach the start of its thread.
inline constexpr FrameId kCutFrame = 0;
inline constexpr ProcessId kNoProcess = UINT32_MAX;

// Allocations are numbered from 0, in the order of the trace.
using BlockNumber = uint64_t;

// Nanoseconds since the recording began.
using Time = uint64_t;

}  // namespace heapscope::trace
