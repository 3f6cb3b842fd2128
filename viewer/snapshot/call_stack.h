#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "process/cached_memory.h"
#include "process/image.h"

namespace heapscope::snapshot {

// A call that has not returned.
struct Frame {
  uint64_t address = 0;  // within the instruction that it is at, which is a call unless the frame was interrupted
  const process::LoadedModule* module = nullptr;
  Range extent;  // its part of the stack, which ends at its canonical frame address; empty if that is not known
  // By DWARF number. A frame that made a call has only those that a callee must preserve.
  std::array<std::optional<uint64_t>, std::tuple_size_v<protocol::FrameRegisters>> registers;

  bool has_in_register(uint64_t word) const;
};

struct CallStack {
  std::vector<Frame> frames;  // innermost first, without those that the program is not in, such as the tracer's
  bool is_complete = false;   // it reaches the start of the thread
};

// By the unwinding tables that the process has loaded. It ends at code that has none.
CallStack unwind(const process::ProcessImage& process, process::CachedMemory& memory,
                 const process::StoppedThread& thread);

}  // namespace heapscope::snapshot
