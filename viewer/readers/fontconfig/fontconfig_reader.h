#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers {

// Fontconfig, which nearly every graphical program loads, keeps its patterns and character sets in a form that can be
// mapped from a cache file: in place of a pointer they have the distance to the target. No scan finds those.
class FontconfigReader : public ObjectReader {
 public:
  void read(Heap& heap) override;
};

}  // namespace heapscope::readers
