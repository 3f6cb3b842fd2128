#pragma once

#include <vector>

#include "readers/common/reader.h"
#include "readers/gobject/weak_pointers.h"

namespace heapscope::readers {

// GObject's instances and signal handlers, GLib's containers and counted structs, and GStreamer's.
class GObjectReader : public ObjectReader {
 public:
  // Fields have their names from the structs that `debug_information` finds.
  explicit GObjectReader(NativeReader& debug_information) : debug_information_(debug_information) {}

  void read(Heap& heap) override;
  void review(Heap& heap, ScannedEdges& scanned) override;

 private:
  NativeReader& debug_information_;
  std::vector<gobject::WeakGlobal> weak_globals_;  // from `read` to `review`
};

}  // namespace heapscope::readers
