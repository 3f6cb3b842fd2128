#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>

#include "readers/dwarf/walk.h"
#include "readers/python/objects.h"

namespace heapscope::readers::python {

// The instances of pybind11 and nanobind, each of which stands for a C++ object.
class Bindings {
 public:
  explicit Bindings(Objects& objects) : objects_(objects), heap_(objects.heap) {}

  // Before the native reader runs the walk, which then reads the C++ object.
  void read(native::Walk& walk, const Object& instance);

  // Both libraries have tables of their instances, which own none of them. One table has the objects that keep_alive
  // has tied to an instance, and that instance owns them.
  void settle_tables(ScannedEdges& scanned);

  // An instance's holder may share its object. It is taken for the only owner unless another block or a global points
  // there.
  void settle_owners(ScannedEdges& scanned);

 private:
  struct Value {
    uint64_t slot = 0;  // 0 if the object lies in the instance
    uint64_t address = 0;
    bool is_owned = false;
    bool is_shared = false;  // by a std::shared_ptr, which the native reader finds for itself
  };

  Value value_of_pybind11(const Object& instance);
  Value value_of_nanobind(const Object& instance) const;
  std::string name_in_type_info(uint64_t address) const;
  const std::string& cpp_name(const Class& its_class);
  void find_records_of_pybind11();
  bool read_patients(const Object& nurse, uint64_t slot);

  Objects& objects_;
  Heap& heap_;
  absl::flat_hash_map<uint64_t, std::string> cpp_names_;  // by type object
  bool has_records_ = false;
  absl::flat_hash_map<NodeId, uint64_t> value_of_instance_;
  absl::flat_hash_map<NodeId, size_t> owning_edge_;  // by the block of a C++ object
  absl::flat_hash_set<uint64_t> borrowed_;           // slots in the tables
};

}  // namespace heapscope::readers::python
