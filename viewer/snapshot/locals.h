#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snapshot/heap.h"
#include "symbols/die.h"

namespace heapscope::snapshot {

// A variable or parameter of a frame. With neither an address nor bytes, the compiler has kept no value for it.
struct Local {
  std::string function;  // the one that declares it, which may have been inlined into the frame's
  symbols::Die variable;
  std::optional<uint64_t> address;
  std::vector<std::byte> bytes;  // of one that lies in registers or in pieces; a missing piece is zeros
};

// The locals that are in scope, and whose declaration the frame has passed, the outermost first. It opens the module's
// debug information.
std::vector<Local> locals_of(Heap& heap, const Frame& frame);

}  // namespace heapscope::snapshot
