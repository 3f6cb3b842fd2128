#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "readers/dwarf/type_table.h"

// rustc orders fields as it likes, so every offset comes from debug information.
namespace heapscope::readers::native {

// The offsets of members at any depth, if the type has them all.
template <size_t kCount>
std::optional<std::array<uint64_t, kCount>> offsets_of(TypeTable& types, const Die& type,
                                                       const std::string_view (&names)[kCount]) {
  std::array<uint64_t, kCount> offsets;
  for (size_t index = 0; index < kCount; ++index) {
    std::optional<Found> member = types.find_member(type, {names[index]});
    if (!member) return std::nullopt;
    offsets[index] = member->offset;
  }
  return offsets;
}

// The type of a member at any depth, or none.
inline Die type_of_member(TypeTable& types, const Die& type, std::string_view name) {
  return types.find_member(type, {name}).value_or(Found{}).type;
}

// Whether the struct itself has all of these. Every type is asked this, so it looks no deeper.
inline bool has_members(const NativeType& type, std::initializer_list<std::string_view> names) {
  size_t found = 0;
  for (const Die& child : type.die.children()) {
    if (child.tag() == DW_TAG_member) found += std::ranges::count(names, child.name());
  }
  return found == names.size();
}

}  // namespace heapscope::readers::native
