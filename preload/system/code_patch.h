#pragma once

#include <span>

#include "protocol/linked_allocator.h"
#include "system/linker.h"

namespace heapscope::preload {

struct EntryPatch {
  uint8_t* entry;  // the bytes that the jump displaces
  protocol::MovedCode moved;
  const void* hook;
  void** original;  // receives code that does what the function did
};

// Makes functions begin with a jump to their hooks. Fails if the process may not change its code. No thread may be
// running these functions.
bool apply_patches(const Image& image, std::span<const EntryPatch> patches);

}  // namespace heapscope::preload
