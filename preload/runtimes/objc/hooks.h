#pragma once

#include "system/linker.h"

// Objective-C on GCC's runtime with GNUstep Base, and on ObjFW.
namespace heapscope::preload::objc {

// Call it for each image that the loader has just listed.
void hook(const Image& image);

// Call it once the libraries that the program starts with have registered their classes.
void start();

}  // namespace heapscope::preload::objc
