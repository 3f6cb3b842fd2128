#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string>

#include "readers/common/reader.h"
#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// One vtable of a C++ class, by the Itanium ABI.
struct Vtable {
  uint64_t address = 0;
  uint64_t base_offset = 0;  // of the objects that point at it, in their complete objects
  std::string class_name;
  std::string template_name;  // the same without arguments
  std::optional<NativeType*> type;
  trace::TypeId id = 0;
};

// What pointers to code and to vtables tell about types, in one process.
class Vtables {
 public:
  Vtables(Heap& heap, TypeTable& types) : heap_(heap), types_(types) {}

  Vtable* of_object(uint64_t address);           // null if its first word is not a vtable's address
  bool starts_block(const trace::Block& block);  // whether a block's first word is one
  NativeType* type(Vtable& vtable);              // null without debug information
  trace::TypeId id(Vtable& vtable);

  Die function_at(uint64_t address);
  NativeType* class_of_function(uint64_t address);

 private:
  Vtable* at(uint64_t word);
  std::unique_ptr<Vtable> read_vtable(uint64_t address, const LoadedModule& module);
  std::string name_in_type_info(uint64_t type_info);
  NativeType* find_type(const Vtable& vtable);

  Heap& heap_;
  TypeTable& types_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<Vtable>> vtables_;
  absl::flat_hash_map<uint64_t, NativeType*> classes_of_functions_;
};

}  // namespace heapscope::readers::native
