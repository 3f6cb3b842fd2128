#pragma once

#include "readers/python/objects.h"

namespace heapscope::readers::python {

// Makes a root of each function that a thread is in, with its variables. Returns whether there is any.
bool read_threads(Objects& objects);

// The frame of a suspended generator or coroutine, and one that a traceback has kept after its function returned.
void read_generator(Objects& objects, const Object& generator);
void read_frame_object(Objects& objects, const Object& frame);

}  // namespace heapscope::readers::python
