#pragma once

#include <optional>

#include "readers/dwarf/type_table.h"

// The standard library's optional and variant, for the libraries that have the same ones.
namespace heapscope::readers::native {

// The alternative of a variant that has this tag.
Alternative holding(TypeTable& types, uint64_t tag, Range payload, const Die& value);

// A value that exists while its flag is 1.
ShapePointer make_flagged_value_shape(TypeTable& types, NativeType& type, const std::optional<Found>& flag,
                                      const std::optional<Found>& value);

}  // namespace heapscope::readers::native
