#pragma once

#include "readers/common/reader.h"
#include "readers/objc/objc_reader.h"

namespace heapscope::readers {

// Blocks and their __block variables, on libBlocksRuntime and on ObjFW.
class BlocksReader : public ObjectReader {
 public:
  explicit BlocksReader(const ObjcReader& objc) : objc_(objc) {}  // which reads each heap first

  void read(Heap& heap) override;

  // Gives each new type of block its name, for which the hook had no symbols.
  void type_stacks(trace::Catalog& catalog, std::span<const trace::StackId> stacks,
                   std::span<symbols::ModuleFile* const> modules) override;

 private:
  const ObjcReader& objc_;
  trace::TypeId first_unseen_type_ = 0;
};

}  // namespace heapscope::readers
