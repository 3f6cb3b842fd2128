#pragma once

namespace heapscope::preload {

// Hooks pidfd_spawn and pidfd_spawnp, where libc has them. They are not exported, since programs test for them.
void hook_newer_spawns();

}  // namespace heapscope::preload
