#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string_view>

#include "symbols/die.h"

namespace heapscope::symbols {

// The types and static variables that a module defines.
class DefinitionIndex {
 public:
  void add_unit(const Die& unit);

  Die type_named(std::string_view qualified_name) const;  // a struct, class or union, or a typedef of C
  Die variable_at(uint64_t address) const;

 private:
  struct Scope {
    uint64_t name_hash = 0;
    bool is_function = false;
    bool is_library = false;
  };

  // Returns whether the entry may have definitions inside, and then makes `scope` the entry's.
  bool add(const Die& die, Scope& scope, bool is_c);

  absl::flat_hash_map<uint64_t, Die> types_;  // by a hash of the qualified name
  absl::flat_hash_map<uint64_t, Die> variables_;
  absl::flat_hash_map<const void*, uint64_t> declared_as_;  // the hashes of the current unit's declarations
};

}  // namespace heapscope::symbols
