#pragma once

#include "readers/gobject/containers.h"
#include "readers/gobject/records.h"

namespace heapscope::readers::gobject {

// GSources, with their callbacks and contexts. A context lists a source until its last reference goes, but holds one
// only until the source is destroyed. So its lists keep nothing alive.
void read_sources(Heap& heap, Glib& glib, Records& records, Containers& containers);

}  // namespace heapscope::readers::gobject
