#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers {

// Objective-C on GCC's runtime with GNUstep Base, and on ObjFW. Comes before the reader of blocks.
class ObjcReader : public ObjectReader {
 public:
  void read(Heap& heap) override;
};

}  // namespace heapscope::readers
