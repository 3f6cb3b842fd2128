#pragma once

#include <cstdint>
#include <string_view>

#include "readers/swift/types.h"

// The types that reflection sections and symbols name.
namespace heapscope::readers::swift {

// A name in the process's memory, which may refer to descriptors by their addresses.
const Type* demangle_type_at(Types& types, uint64_t address, const Bindings& bindings);

// Null unless the symbol is the storage of a global or static variable whose type is understood.
const Type* type_of_variable(Types& types, std::string_view symbol);

}  // namespace heapscope::readers::swift
