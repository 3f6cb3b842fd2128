#pragma once

#include <array>
#include <string_view>

#include "readers/dwarf/dwarf_types.h"
#include "readers/dwarf/shape.h"

// What the type table asks about C++ classes. The answers come from the table of libraries in readers/cpp.
namespace heapscope::readers::native {

// A class or a template of a library. Its members get no names in paths.
struct LibraryType {
  std::string_view name;  // qualified, without arguments and inline namespaces: "absl::flat_hash_map"

  // If there is none, or it gives null, the class is read by its structure like any other.
  ShapePointer (*make_shape)(TypeTable& types, NativeType& type) = nullptr;

  bool is_internal = false;                             // a block of it is no step of a path
  std::array<std::string_view, 2> owning_members = {};  // plain pointers that own their targets
};

bool is_in_cpp_library(std::string_view qualified_name);

// Takes a name like those above. A library's private classes need no rows of their own, and share one.
const LibraryType* find_library_type(std::string_view name);

// By the type's row, or else by its structure. Null if it is no more than the sum of its members.
ShapePointer make_cpp_shape(TypeTable& types, NativeType& type);

// For a plain pointer that is known to own its target in that library.
ShapePointer make_owning_pointer_shape(const Die& pointer);

}  // namespace heapscope::readers::native
