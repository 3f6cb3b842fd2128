#pragma once

#include "readers/dwarf/walk.h"
#include "readers/python/objects.h"

namespace heapscope::readers::python {

// The struct that an extension in C, C++, Cython or Rust declares for the instances of a class or of its nearest
// base. Null without debug information.
native::NativeType* find_instance_struct(Objects& objects, native::Walk& walk, const Class& its_class);

}  // namespace heapscope::readers::python
