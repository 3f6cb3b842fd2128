#pragma once

#include "readers/gobject/records.h"

namespace heapscope::readers::gobject {

// GStreamer's buffers, samples, caps, messages and other mini objects. Each knows its parents, and a queue keeps what
// it has handed out until the slot is used again. Neither is a reference, though both look like one.
void read_mini_objects(Heap& heap, Types& types, Records& records);

}  // namespace heapscope::readers::gobject
