#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers {

// Swift objects, from the metadata and reflection sections in the process's own memory. It needs no toolchain.
class SwiftReader final : public ObjectReader {
 public:
  void read(Heap& heap) override;
  void review(Heap& heap, ScannedEdges& scanned) override;
  void type_stacks(trace::Catalog& catalog, std::span<const trace::StackId> stacks,
                   std::span<symbols::ModuleFile* const> modules) override;
};

}  // namespace heapscope::readers
