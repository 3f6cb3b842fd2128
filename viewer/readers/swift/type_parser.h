#pragma once

#include <cstdint>
#include <string_view>

#include "readers/swift/types.h"

namespace heapscope::readers::swift {

// Reads the part of Swift's mangling (docs/ABI/Mangling.rst in its source) that the types of stored properties use, and
// gives null for any other. `address` is where the text lies in the process, if it refers to descriptors.
const Type* parse_type(Types& types, std::string_view text, uint64_t address, const Bindings& bindings);

}  // namespace heapscope::readers::swift
