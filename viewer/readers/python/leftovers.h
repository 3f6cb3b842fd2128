#pragma once

#include "readers/python/objects.h"

namespace heapscope::readers::python {

// Marks as the runtime's what the interpreter and its modules make once and never free, so that it does not count as a
// leak when nothing points at it any more.
void set_leftovers_apart(Objects& objects, ScannedEdges& scanned);

}  // namespace heapscope::readers::python
