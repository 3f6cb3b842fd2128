#pragma once

#include "readers/qt/qt_types.h"

// The blocks of images, strings and arrays, which are most of a Qt program's heap.
namespace heapscope::readers::qt {

// For the pointer to a QImage's data.
void read_image_pointer(Walk& walk, const Place& place, int version);

// Names those that no holder with a type has led to.
void name_unclaimed_buffers(Walk& walk, int version);

}  // namespace heapscope::readers::qt
