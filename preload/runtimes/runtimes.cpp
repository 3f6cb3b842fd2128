#include "runtimes/runtimes.h"

#include "runtimes/blocks/hooks.h"
#include "runtimes/common/hook_support.h"
#include "runtimes/gobject/hooks.h"
#include "runtimes/objc/hooks.h"
#include "runtimes/python/hooks.h"
#include "runtimes/swift/install.h"
#include "runtimes/test_runners/hooks.h"

namespace heapscope::preload {

void hook_runtimes(const Image& image, Modules::Stage stage) {
  if (stage == Modules::Stage::kRelocated) {
    swift::install(image);
    python::hook(image);
    test_runners::hook_cpp_runners(image);
    test_runners::hook_swift_runners(image);
    return;
  }
  objc::hook(image);
  blocks::hook(image);
  gobject::hook(image);
}

void start_runtimes() {
  send_early_remarks();
  objc::start();
}

}  // namespace heapscope::preload
