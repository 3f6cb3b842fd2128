#pragma once

#include "readers/python/objects.h"

namespace heapscope::readers::python {

// Makes a root of each imported module, with its globals. Then reads every object as far as the interpreter's own
// layouts and its class's declarations go.
void read_objects(Objects& objects);

}  // namespace heapscope::readers::python
