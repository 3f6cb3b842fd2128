#pragma once

#include <string>
#include <string_view>

#include "readers/dwarf/dwarf_types.h"

// How GCC and Clang describe the frame of a C++20 coroutine.
namespace heapscope::readers::native {

// "coroutine Session::read", from the symbol of the function that destroys it. Empty for any other symbol.
std::string coroutine_name(std::string_view destroy_symbol);

Die frame_type_of(const Die& destroy_function);

std::string_view frame_variable_name(const Die& member);

// A local variable keeps its place in the frame before it is made and after it is destroyed.
bool lives_as_long_as_frame(const Die& frame, const Die& member);

}  // namespace heapscope::readers::native
