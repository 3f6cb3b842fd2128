#pragma once

#include <cstdint>
#include <string_view>

#include "objects/swift/types.h"

// Reads the part of Swift's mangling (docs/ABI/Mangling.rst in its source) that the types of stored properties use.
namespace heapscope::objects::swift {

// A name in the process's memory, which may refer to descriptors by their addresses.
const Type* demangle_type_at(Types& types, uint64_t address, const Bindings& bindings);

// Whether the symbol is the storage of a global or static variable, and if so, its type.
bool is_variable(std::string_view symbol);
const Type* type_of_variable(Types& types, std::string_view symbol);

}  // namespace heapscope::objects::swift
