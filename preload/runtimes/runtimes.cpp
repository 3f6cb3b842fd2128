#include "runtimes/runtimes.h"

#include "runtimes/swift/install.h"
#include "runtimes/known_types.h"

namespace heapscope::preload {

void hook_runtimes(const Image& image, Modules::Stage stage) {
  if (stage == Modules::Stage::kRelocated) swift::install(image);
}

void forget_runtime_types(const TracerLock& lock) { KnownTypes::forget_all_tables(lock); }

void start_runtimes() {}

}  // namespace heapscope::preload
