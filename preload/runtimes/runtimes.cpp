#include "runtimes/runtimes.h"

#include "runtimes/swift/install.h"

namespace heapscope::preload {

void hook_runtimes(const Image& image, Modules::Stage stage) {
  if (stage == Modules::Stage::kRelocated) swift::install(image);
}

void start_runtimes() {}

}  // namespace heapscope::preload
