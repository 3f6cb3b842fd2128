#pragma once

#include "readers/gobject/records.h"

namespace heapscope::readers::gobject {

// GBytes and GVariant.
void read_values(Heap& heap, Glib& glib, Records& records);

}  // namespace heapscope::readers::gobject
