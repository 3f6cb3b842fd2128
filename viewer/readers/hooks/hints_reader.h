#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers {

// Finds the blocks that the program's LeakHints are about. It comes last, when it is known which objects are destroyed.
class HintsReader final : public ObjectReader {
 public:
  void read(Heap& /*heap*/) override {}
  void review(Heap& heap, ScannedEdges& scanned) override;
};

}  // namespace heapscope::readers
