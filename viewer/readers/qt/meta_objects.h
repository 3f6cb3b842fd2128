#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "readers/common/reader.h"

namespace heapscope::readers::qt {

// What moc wrote about the classes of one process. It needs neither symbols nor run-time type information.
class MetaObjects {
 public:
  struct Class {
    std::string name;                       // of the nearest class that has Q_OBJECT; empty if it is no QObject
    std::vector<std::string> signal_names;  // those of its bases come first
  };

  MetaObjects(Heap& heap, int version) : heap_(heap), version_(version) {}

  const Class& of_object(uint64_t address);

 private:
  Class read_class(uint64_t meta_object);
  std::string text(uint64_t meta_object, uint64_t index);

  Heap& heap_;
  int version_;
  absl::node_hash_map<uint64_t, Class> classes_;  // by the address of their metaObject()
};

}  // namespace heapscope::readers::qt
