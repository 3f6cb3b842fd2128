#pragma once

#include <span>

#include "system/linker.h"

namespace heapscope::preload {

// Makes exported functions begin with a jump to their hooks, which then also see the calls that an image binds
// directly. Each `original` receives code that does what its function did. If any function starts in a way that is not
// known to be movable, nothing is changed. No thread may be running these functions. Call it under the TracerLock.
bool patch_entries(const Image& image, std::span<const Redirection> redirections);

// The same for one function of the image, exported or not.
bool patch_entry(const Image& image, AddressRange function, const Redirection& redirection);

// Whether no thread can be in the middle of the library's code.
bool is_at_rest(const Image& library);

}  // namespace heapscope::preload
