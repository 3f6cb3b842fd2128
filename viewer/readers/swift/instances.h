#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "readers/swift/layouts.h"

namespace heapscope::readers::swift {

// What lies in an object on the heap.
struct Instance {
  enum class Kind : uint8_t { kUnknown, kClass, kArray, kSet, kDictionary, kString, kContext, kBox };

  Kind kind = Kind::kUnknown;
  ValueLayout fields{ValueLayout::Kind::kRecord};  // offsets and size include the header
  std::vector<std::string> declared_in;            // for each field of a class; empty unless it is inherited
  const ValueLayout* element = nullptr;            // of an array or a set, or a dictionary's key
  const ValueLayout* value = nullptr;              // of a dictionary
  bool lacks_reflection = false;
  bool may_have_tail = true;  // data after its fields, which only the toolchain's classes can ask for
};

class Instances {
 public:
  explicit Instances(Layouts& layouts)
      : layouts_(layouts), types_(layouts.types()), images_(types_.images()), metadata_(images_.metadata()) {}

  // The same for every object with this metadata, except a generic closure's context and an error's box.
  const Instance& of_object(const trace::Block& block);
  const Instance& of_class_metadata(uint64_t metadata);

  // For a class of which no object was made; its kind is unknown if any of its fields is.
  Instance of_class(const Type& type);

 private:
  void add_own_fields(uint64_t metadata, bool are_inherited, Instance& instance);
  void recognise_storage(uint64_t metadata, Instance& instance);
  Instance read_box(uint64_t type_metadata, uint64_t header_size);
  Instance read_context(const trace::Block& block);
  Bindings read_bindings(uint64_t object, uint64_t captures);

  Layouts& layouts_;
  Types& types_;
  Images& images_;
  const Metadata& metadata_;
  absl::node_hash_map<uint64_t, Instance> by_metadata_;
  absl::node_hash_map<std::vector<uint64_t>, Instance> by_stored_types_;  // the object's metadata, then theirs
};

}  // namespace heapscope::readers::swift
