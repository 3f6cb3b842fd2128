#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "symbols/die.h"
#include "symbols/scopes.h"

namespace heapscope::symbols {

// The types and static variables that a module defines.
class DefinitionIndex {
 public:
  void add_unit(const Die& unit);  // and the units that it imports

  Die type_named(std::string_view qualified_name) const;  // a struct, class or union, or a typedef of C
  std::vector<Die> types_starting_with(std::initializer_list<std::string_view> starts) const;  // without their scopes
  Die variable_at(uint64_t address) const;

 private:
  struct Scope {
    uint64_t name_hash = 0;
    bool is_function = false;
    bool is_library = false;
  };

  void add_entries(const Die& unit);

  // Returns whether the entry may have definitions inside, and then makes `scope` the entry's.
  bool add(const Die& die, Scope& scope, bool is_c);

  absl::flat_hash_map<uint64_t, Die> types_;  // by a hash of the qualified name
  absl::flat_hash_map<uint64_t, Die> variables_;
  absl::flat_hash_map<const void*, uint64_t> declared_as_;  // the hashes of the current unit's declarations
  std::vector<Die> pending_units_;
  absl::flat_hash_set<const void*> added_units_;
  Scopes scopes_;
};

}  // namespace heapscope::symbols
