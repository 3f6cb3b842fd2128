#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "readers/python/objects.h"

namespace heapscope::readers::python {

// Dicts, and the attributes of instances, classes and modules. A key is data, and stays out of the trace, unless it is
// a name that the program's source gave.
class Dicts {
 public:
  enum class Keys : uint8_t {
    kPrivate,
    kAttributes,   // named if a live code object mentions them, since setattr may have taken others from any input
    kDefinitions,  // of a module or a class, whose code is gone once it has run: named if they are interned
  };

  explicit Dicts(Objects& objects);

  // The first call for a dict decides whose edges its values are.
  void read(const Object& dict, NodeId holder, Keys keys);
  bool is_read(const Object& dict) const { return is_read_[dict.node]; }

  // An object's __dict__. If nothing else refers to that, its values are the object's own fields.
  void read_dict_of(const Object& owner, uint64_t slot, Keys keys);

  void read_managed_attributes(const Object& instance);
  void read_shared_keys(NodeId owner, uint64_t slot);

  // The table of a dict that has died, which waits in a free list with its stale entries.
  void set_free_tables_apart();

 private:
  trace::StringId name_of_value(uint64_t key, Keys keys);
  void read_values(NodeId holder, const Entries& entries, Keys keys);

  Objects& objects_;
  Heap& heap_;
  const trace::StringId key_, value_, unnamed_;
  absl::flat_hash_set<uint64_t> names_in_code_;
  std::vector<bool> is_read_;  // by block
};

}  // namespace heapscope::readers::python
