#pragma once

#include "readers/gobject/containers.h"
#include "readers/gobject/object_data.h"

namespace heapscope::readers::gobject {

// libgobject keeps every signal handler in global tables, through which each connected instance would seem reachable.
// This gives the handlers to their instances: instance -signal "name"-> closure -data-> target.
void read_signal_handlers(Heap& heap, Glib& glib, const Instances& instances, const ObjectData& data,
                          Containers& containers);

}  // namespace heapscope::readers::gobject
