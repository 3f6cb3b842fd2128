#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// An integer at any depth of a class, which may be its reference count.
struct CountMember {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t bit_offset = 0;
  uint64_t bit_size = 0;                // 0 unless it is a bit field
  std::optional<uint64_t> vtable_slot;  // as in Member, if `offset` counts from a virtual base
  bool is_named_as_count = false;

  uint64_t value_in(Walk& walk, uint64_t object) const;
};

// Leaves out what is named as a weak count. A type that is itself an integer has one, as a count apart from its object.
std::vector<CountMember> count_members_of(TypeTable& types, NativeType& type);

bool is_named_as_weak(std::string_view name);

}  // namespace heapscope::readers::native
