#pragma once

#include "system/linker.h"

// Tells the recorder when a test framework begins and ends each test. A stack cannot say that: the test's function may
// have left it by a tail call, another thread may do the work, and the name that users know is only a string.
namespace heapscope::preload::test_runners {

void hook_cpp_runners(const Image& image);    // GoogleTest and Catch2
void hook_swift_runners(const Image& image);  // XCTest and Swift Testing

}  // namespace heapscope::preload::test_runners
