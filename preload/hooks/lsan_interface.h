#pragma once

#include "system/linker.h"

// The functions by which a program tells LeakSanitizer what is not a leak. None is exported, because programs look for
// them with dlsym to learn whether a sanitizer runs.
namespace heapscope::preload {

// Binds an image's weak references to them, whether or not the loader has relocated it yet. It needs nothing to have
// been started.
void bind_lsan_references(const Image& image);

// For an image that defines them as stubs, which a sanitizer would override. Call it under the TracerLock.
void hook_lsan_stubs(const Image& image);

}  // namespace heapscope::preload
