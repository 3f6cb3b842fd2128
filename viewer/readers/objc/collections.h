#pragma once

#include <absl/container/flat_hash_map.h>

#include "readers/common/reader.h"
#include "readers/objc/classes.h"

namespace heapscope::readers::objc {

struct Instance {
  NodeId node = trace::kNoNode;
  uint64_t address = 0;
  const Class* type = nullptr;

  uint64_t slot(std::string_view ivar) const;  // 0 if the class has no such variable
};

// Reads the classes of GNUstep Base and ObjFW that keep references outside their instance variables. What is not
// consistent, as in the middle of a change, is left to the word scan.
class Collections {
 public:
  Collections(Heap& heap, Classes& classes) : heap_(heap), classes_(classes), elements_(heap.catalog()) {}

  void read(const Instance& instance);

 private:
  using Method = void (Collections::*)(const Instance&);

  struct MapNodes {
    bool owns_keys = false;
    bool has_values = false;
    bool owns_values = false;
  };

  Method method_for(const Class& type);

  void read_array(const Instance& array);
  void read_ordered_set(const Instance& set);
  void read_dictionary(const Instance& dictionary);
  void read_set(const Instance& set);
  void read_map_table(const Instance& table);
  void read_pool(const Instance& pool);
  void read_string(const Instance& string);
  void read_invocation(const Instance& invocation);
  void read_objfw_array(const Instance& array);
  void read_objfw_table_owner(const Instance& owner);
  void read_objfw_list(const Instance& list);

  void read_buffer(const Instance& owner, uint64_t slot, uint64_t count);
  void read_map(const Instance& owner, uint64_t table, MapNodes nodes);
  Instance part_of(const Instance& owner, std::string_view ivar);
  void add_element(NodeId from, uint64_t slot, trace::StringId field, bool owns = true);
  trace::TypeId storage_of(const Instance& owner);

  Heap& heap_;
  Classes& classes_;
  ElementNames elements_;
  absl::flat_hash_map<const Class*, Method> methods_;
  absl::flat_hash_map<const Class*, trace::TypeId> storage_types_;
  trace::StringId key_field_ = heap_.catalog().intern_field("[key]", trace::kElement);
  trace::StringId value_field_ = heap_.catalog().intern_field("[value]", trace::kElement);
};

}  // namespace heapscope::readers::objc
