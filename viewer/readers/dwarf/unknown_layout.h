#pragma once

#include "readers/dwarf/shape.h"

namespace heapscope::readers::native {

// For a library's type that lacks the members by which its reader knows it. Its pointers count as raw ones, so what
// they lead to stays reachable, and a process that has such a value gets a note.
ShapePointer make_unknown_layout_shape(TypeTable& types, NativeType& type);

}  // namespace heapscope::readers::native
