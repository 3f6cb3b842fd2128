#pragma once

// Overwrites the frames of finished calls, whose stale pointers could hide a leak.
static __attribute__((noinline)) void wipe_stack(void) {
  volatile char pad[65536];
  for (unsigned i = 0; i < sizeof pad; i++) pad[i] = 0;
}
