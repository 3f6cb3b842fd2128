#include "runtimes/runtimes.h"

namespace heapscope::preload {

void hook_runtimes(const Image& /*image*/, Modules::Stage /*stage*/) {}

void start_runtimes() {}

}  // namespace heapscope::preload
