#pragma once

#include "native/builds.h"
#include "support/recording.h"

namespace heapscope::test {

// The program's comments state all that it leaks: "// cycle: RING", "// likely: RING" and "// lost: TYPE", which the
// number of blocks follows unless that is one. A ring with "[*]" may have any index.
void check_stated_leaks(const Build& build, const Recording& recording);

}  // namespace heapscope::test
