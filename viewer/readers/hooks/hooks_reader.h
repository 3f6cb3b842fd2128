#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers {

// Objects that a program counts through heapscope.h. It claims no block, so that debug information can name the fields.
class HooksReader final : public ObjectReader {
 public:
  void read(Heap& heap) override;
};

}  // namespace heapscope::readers
