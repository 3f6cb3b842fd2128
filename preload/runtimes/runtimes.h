#pragma once

#include "stack/modules.h"
#include "system/linker.h"

// Where the hooks of language runtimes are installed. None is exported, so a program without a runtime finds no trace
// of its hooks.
namespace heapscope::preload {

// See Modules::observer. It holds the TracerLock, so it may patch a runtime but not call into it.
void hook_runtimes(const Image& image, Modules::Stage stage);

// The library's constructor calls this, without a lock. The constructors of the program's own libraries have run by
// then.
void start_runtimes();

}  // namespace heapscope::preload
