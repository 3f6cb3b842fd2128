#pragma once

#include <memory>

#include "readers/common/reader.h"
#include "readers/native/native_reader.h"

namespace heapscope::readers {

// Reads the objects of CPython. It comes just before the native reader, which reads what extensions keep in them.
class PythonReader : public ObjectReader {
 public:
  explicit PythonReader(NativeReader& native);
  ~PythonReader() override;

  void add_blocks(StoppedProcess& process) override;
  void read(Heap& heap) override;
  void review(Heap& heap, ScannedEdges& scanned) override;

 private:
  struct State;

  NativeReader& native_;
  std::unique_ptr<State> state_;  // for one snapshot of a process that has Python
};

}  // namespace heapscope::readers
