#pragma once

#include <memory>
#include <string_view>

#include "readers/common/reader.h"

namespace heapscope::readers {
namespace native {
class Walk;
}

// Reads C, C++ and Rust objects by their debug information, and C++ objects also by their vtables alone.
class NativeReader : public ObjectReader {
 public:
  explicit NativeReader(trace::Catalog& catalog);
  ~NativeReader() override;

  void read(Heap& heap) override;
  void review(Heap& heap, ScannedEdges& scanned) override;
  void type_stacks(trace::Catalog& catalog, std::span<const trace::StackId> stacks,
                   std::span<symbols::ModuleFile* const> modules) override;

  // For other readers: the layout of a struct or typedef in a module's debug information, or null. The first question
  // about a module reads all of its units.
  const trace::Type* find_struct(symbols::ModuleFile& module, std::string_view name);

  // For an earlier reader that knows the types of some values. What it leaves to the walk is read with all the rest.
  native::Walk& walk_of(Heap& heap);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace heapscope::readers
