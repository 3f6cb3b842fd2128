#pragma once

#include <string_view>

#include "system/linker.h"

// Blocks, on libBlocksRuntime and on ObjFW.
namespace heapscope::preload::blocks {

// Call it for each image that the loader has just listed.
void hook(const Image& image);

// The replacement for a method of ObjFW's class of blocks, in which the runtime's functions may be inlined.
void* hook_method(std::string_view name, void* implementation);

}  // namespace heapscope::preload::blocks
