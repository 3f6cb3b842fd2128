#pragma once

#include <vector>

#include "readers/dwarf/type_table.h"

// Classes like std::function, which hold one value of any type, in a buffer of their own or in a block.
namespace heapscope::readers::native {

struct ErasedLayout {
  Range storage;
  bool is_buffer = true;         // or else a pointer, which never holds the value itself
  std::vector<uint64_t> code;    // offsets of pointers to functions
  std::vector<uint64_t> tables;  // offsets of pointers to tables that start with a function; they may have tags
  std::vector<uint64_t> void_pointers;
};

ShapePointer make_erased_layout_shape(ErasedLayout layout);

// For a class that is built like one, whoever wrote it: it has a destructor, raw storage, pointers to code, and no
// other data but numbers. Null for any other.
ShapePointer make_erased_value_shape(TypeTable& types, NativeType& type);

// Reads a value in the buffer of such a class.
void read_held_value(Walk& walk, Place place, NativeType& value);

}  // namespace heapscope::readers::native
