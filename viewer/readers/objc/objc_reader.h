#pragma once

#include <absl/container/flat_hash_set.h>

#include "readers/common/reader.h"

namespace heapscope::readers {

// Objective-C on GCC's runtime with GNUstep Base, and on ObjFW. Comes before the reader of blocks.
class ObjcReader : public ObjectReader {
 public:
  void read(Heap& heap) override;

  // Whether the runtime had registered this word of a block or a __block variable as a weak reference, in the heap that
  // was read last. The reader of blocks makes the edge, since it has the capture's name.
  bool is_weak_capture(uint64_t slot) const { return weak_captures_.contains(slot); }

 private:
  absl::flat_hash_set<uint64_t> weak_captures_;
};

}  // namespace heapscope::readers
