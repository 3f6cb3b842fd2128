#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "platform/common/instructions.h"
#include "protocol/linked_allocator.h"
#include "support/range_set.h"

namespace heapscope::platform {

struct Displacement {
  Range range() const { return {address, address + moved.displaced_size}; }

  uint64_t address = 0;  // where the jump goes, which may be behind a landing pad
  protocol::MovedCode moved = {};
};

// Makes room for a near jump at the start of a function. `code` goes on behind the function, since the padding there
// can be used too. Nothing if an instruction that is in the way cannot run elsewhere.
std::optional<Displacement> displace_entry(Code code, Range function);

// Where the code's direct calls, jumps and branches lead. It may list too many, but misses none.
std::vector<uint64_t> branch_targets(Code code, uint64_t address);

// Where the code's bytes could be a near call or jump to one of these ascending addresses. It decodes nothing, and so
// is fast enough for a whole program.
std::vector<uint64_t> possible_calls_of(std::span<const uint64_t> functions, Code code, uint64_t address);

}  // namespace heapscope::platform
