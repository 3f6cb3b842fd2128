#pragma once

#include <string_view>

#include "readers/dwarf/shape.h"

// The standard library's pointers, for the libraries that have the same ones.
namespace heapscope::readers::native {

// The object's address, then that of a control block which ControlBlocks knows. `weak_form` must be a literal.
ShapePointer make_shared_pointer_shape(TypeTable& types, NativeType& type, Strength strength,
                                       std::string_view weak_form = {});

struct Found;
ShapePointer make_sole_owner_shape(const Found& pointer, bool is_array);

}  // namespace heapscope::readers::native
