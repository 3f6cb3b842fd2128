#pragma once

#include <string>

#include "record/recording/recording.h"
#include "record/snapshot/capture.h"

namespace heapscope::record {

// Gives the images of one process that was never traced: a running one, or one in a core file. All functions are called
// on one thread, and may throw Error.
class ImageSource {
 public:
  virtual ~ImageSource() = default;

  // Its pid, program, arguments without secrets, and ending.
  virtual trace::Process identity() = 0;

  // Waits until the next image is due, and returns false if there is none. Otherwise it fills in the capture: the name,
  // cause and time of its `info`, the image and modules of its `process`, `mapped_address`, and `resident` if it can.
  // The process is number 0 of the recording's catalog.
  virtual bool capture_next(Recording& recording, Capture& capture) = 0;

  // Is called every millisecond while a capture is inspected, and until it returns true after `has_read_memory`.
  virtual bool tend(Capture& /*capture*/, bool /*has_read_memory*/) { return true; }

  // After the last image. Tells the catalog what has become of the process since `identity`.
  virtual void note_end(Recording& /*recording*/) {}
};

}  // namespace heapscope::record
