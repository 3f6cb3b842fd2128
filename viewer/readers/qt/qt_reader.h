#pragma once

#include <vector>

#include "readers/qt/meta_objects.h"
#include "readers/qt/qt_types.h"

namespace heapscope::readers::qt {

// Reads the objects of Qt 5 and 6 in one snapshot, without debug information for Qt. It surrounds the walk, which reads
// the program's own classes and Qt's containers in them. Without Qt it does nothing.
class QtReader {
 public:
  explicit QtReader(Walk& walk);  // before the walk has read anything
  void finish();                  // when all that has a type is read, and the counts are known

 private:
  struct Object {
    uint64_t address;
    NodeId data;  // its QObjectPrivate
  };
  struct Child {
    NodeId list;
    uint64_t slot, index;
  };

  bool is_private_of_object(uint64_t address, uint64_t object);
  void read_private(const Object& object);
  void read_children(const Object& object);
  void name_object(const Object& object);
  void link_child(const Child& child, ElementNames& names);

  Walk& walk_;
  int version_;
  MetaObjects meta_objects_{walk_.heap(), version_};
  absl::flat_hash_map<uint64_t, bool> is_private_class_;  // by the address of its vtable
  std::vector<Object> objects_;
  std::vector<Child> children_;
};

}  // namespace heapscope::readers::qt
