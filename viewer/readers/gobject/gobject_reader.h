#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers {

class NativeReader;

// GObject's instances and signal handlers, and GLib's containers.
class GObjectReader : public ObjectReader {
 public:
  // Fields have their names from the structs that `debug_information` finds.
  explicit GObjectReader(NativeReader& debug_information) : debug_information_(debug_information) {}

  void read(Heap& heap) override;

 private:
  NativeReader& debug_information_;
};

}  // namespace heapscope::readers
