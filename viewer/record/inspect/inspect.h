#pragma once

#include "record/inspect/image_source.h"
#include "record/launch/launch.h"

namespace heapscope::record {

// Writes a trace without events, with a snapshot of each image. Throws Error, and leaves no trace, if the first fails.
Outcome inspect_images(ImageSource& source, const Options& options);

}  // namespace heapscope::record
