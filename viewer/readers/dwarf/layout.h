#pragma once

#include <string_view>

#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// Fills in all but the name and the language.
void describe_layout(TypeTable& types, NativeType& type, trace::Type& entry);

// The entry that has a closure's file and line.
Die closure_source(symbols::Scopes& scopes, const Die& closure);

std::string_view weaken_advice(Language language, bool is_capture);

}  // namespace heapscope::readers::native
