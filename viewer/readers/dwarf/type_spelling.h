#pragma once

#include <string>

#include "readers/dwarf/dwarf_types.h"
#include "symbols/scopes.h"

namespace heapscope::readers::native {

// A type as its author would write it, with its typedefs and qualifiers.
std::string spell_type(symbols::Scopes& scopes, const Die& type);

}  // namespace heapscope::readers::native
