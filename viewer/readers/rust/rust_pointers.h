#pragma once

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {

bool has_rust_types(const Heap& heap);

// The counts before the value of an Rc or Arc, if the block can be one with a value of this size.
std::optional<Counted> rust_counts_of(Walk& walk, const Contents& value, uint64_t size);

// Registers the block of an Rc or Arc with the CountChecker. `value` is what follows the counts, `size` bytes of it.
const Counted* adopt_rust_counted(Walk& walk, const Contents& value, uint64_t size);

}  // namespace heapscope::readers::native
