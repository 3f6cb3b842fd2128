#pragma once

#include <cstdint>
#include <optional>

#include "readers/common/reader.h"

namespace heapscope::readers::objc {

struct Setter {
  uint64_t offset = 0;  // of the instance variable
  bool retains = false;
};

// Without ARC, nothing in a class's metadata tells a retained variable from an assigned one, but the code of a
// synthesized setter does: it passes the offset to objc_setProperty, or else stores its argument and no more.
// This follows a method's first instructions, and gives nothing for code that does anything else.
std::optional<Setter> recognise_setter(Heap& heap, uint64_t method);

}  // namespace heapscope::readers::objc
