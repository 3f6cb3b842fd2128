#pragma once

#include "readers/dwarf/shape.h"

namespace heapscope::readers::native {

// For a class that is built like a counted pointer, whoever wrote it: it has one or two pointers and nothing else, and
// code of its own to copy and destroy them. Returns null for any other class.
ShapePointer make_counted_pointer_shape(TypeTable& types, NativeType& type, std::string_view weak_form = {});

}  // namespace heapscope::readers::native
