#pragma once

#include <string_view>

#include "readers/dwarf/walk.h"

// What the parts of the Qt reader share.
namespace heapscope::readers::qt {

using namespace native;

// 5 or 6, by the core library that the process has loaded; 0 without one.
int qt_version(const Heap& heap);

// For a block of Qt's that has no debug information.
trace::TypeId qt_type(Walk& walk, std::string_view name, trace::TypeRole role);

// The block of an implicitly shared value, which starts at `data` and has its 32-bit count at `count_offset`.
struct SharedData {
  uint64_t data;
  uint64_t least_size;
  uint64_t count_offset = 0;
};

// Its block, if the count is plausible; otherwise kNoNode.
NodeId block_of(Walk& walk, const SharedData& shared);

// Makes the pointer at `place` one of the block's owners. Returns true for the first, which is to read its contents.
bool share(Walk& walk, const Place& place, const SharedData& shared, trace::TypeId type);

}  // namespace heapscope::readers::qt
