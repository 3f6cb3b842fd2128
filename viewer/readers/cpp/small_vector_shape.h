#pragma once

#include <optional>

#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// A vector that counts its elements, and may keep the first few in itself. The ranges are offsets.
struct SmallVectorLayout {
  Range size;
  std::optional<uint64_t> pointer;  // none if the elements never leave the room
  Range capacity;
  Range room;

  // The lowest bit of the size says that there is a heap buffer, whose pointer and capacity then replace the inline
  // storage.
  bool has_flag_in_size = false;
};

ShapePointer make_small_vector_shape(TypeTable& types, NativeType& type, const Die& element,
                                     const SmallVectorLayout& layout);

// For a vector whose members of these names are followed by its inline storage, if it has any.
ShapePointer make_pointed_vector_shape(TypeTable& types, NativeType& type, std::string_view pointer,
                                       std::string_view size, std::string_view capacity);

}  // namespace heapscope::readers::native
