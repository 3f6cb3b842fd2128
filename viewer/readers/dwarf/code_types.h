#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

struct Contents;

// A class that erases a type keeps a pointer to code that knows the type. This reads the type back from that code's
// debug information, in one process.
class CodeTypes {
 public:
  explicit CodeTypes(Walk& walk) : walk_(walk) {}

  // For a class that has a pointer to a function in place of a vtable, as Asio's operations do: the derived class that
  // the function belongs to, or that it casts to. Nothing unless that starts the block.
  Contents derived_object(NodeId block, uint64_t address, NativeType& base);

  // The class of which this is a static member, or for which it has a pointer, if one is derived from another.
  NativeType* derived_class(uint64_t code);

  // The value that a function template, or a member of a class template, was instantiated to call or to destroy.
  NativeType* held_value(uint64_t code);

  // Nothing unless the block starts with the two functions that resume and destroy a coroutine.
  Contents coroutine_frame(NodeId block);

 private:
  struct Coroutine {
    trace::TypeId id = 0;
    NativeType* frame = nullptr;
  };

  const std::vector<uint64_t>& code_slots(NativeType& type);

  Walk& walk_;
  absl::flat_hash_map<const NativeType*, std::vector<uint64_t>> code_slots_;
  absl::flat_hash_map<uint64_t, NativeType*> derived_classes_;
  absl::flat_hash_map<std::pair<const NativeType*, const NativeType*>, bool> is_derived_;
  absl::flat_hash_map<uint64_t, NativeType*> held_values_;
  absl::flat_hash_map<uint64_t, Coroutine> coroutines_;
};

}  // namespace heapscope::readers::native
