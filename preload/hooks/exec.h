#pragma once

namespace heapscope::preload {

// Hooks execveat, pidfd_spawn and pidfd_spawnp, where libc has them. Programs test for them, so none is exported.
void hook_newer_spawns();

}  // namespace heapscope::preload
