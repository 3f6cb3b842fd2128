#pragma once

#include "readers/qt/qt_types.h"

namespace heapscope::readers::qt {

// Qt keeps a connected lambda, and the object of a QSharedPointer, behind a pointer to a function that knows its type.
// This finds such blocks even where nothing with a type leads to them, as in a leaked cycle.
void adopt_erased_values(Walk& walk);

}  // namespace heapscope::readers::qt
