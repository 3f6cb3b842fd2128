#pragma once

#include <link.h>

#include "protocol/attach.h"
#include "system/tracer_lock.h"

// A library that comes by dlopen is last in the loader's order, so no call reaches its hooks until it redirects them.
// The hooks then stay permanently: without a recorder, a hook costs a few instructions.
namespace heapscope::preload {

bool is_loaded_late();

// The search for the functions behind the hooks starts at this image.
const link_map* first_hooked_image();

// Call it from the library's constructor, where the loader's lock keeps other threads from loading and relocating.
void bind_hooks_late(const TracerLock& lock);

// Binds the hooks again, in case a thread was in the middle of binding a function lazily. The list of images must not
// change meanwhile.
void rebind_hooks(const TracerLock& lock);

// Lists the hooks for the recorder, which redirects the pointers to the allocator that no relocation names.
void describe_hooks(protocol::AttachExchange& exchange);

}  // namespace heapscope::preload
