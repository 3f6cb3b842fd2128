#pragma once

#include <cstddef>
#include <string_view>

#include "allocation/allocation.h"

// Hooks for an allocator's functions that the library knows only by a description of their parameters.
namespace heapscope::preload {

struct EntryPoint {
  std::string_view shape;  // see AllocatorVerb
  size_t first_parameter;  // the one that the shape starts at
  void* original;
  void* unthrowing;    // what is tried first, for a function that may throw
  void* visit_blocks;  // for one that destroys a heap

  // For an allocator in the executable.
  UsableSize linked_size;
  Contents contents;
  bool runs_new_handler;
};

struct HookedEntryPoint {
  const void* hook;  // null if there are too many
  void** original;   // which the caller has to fill in
};

HookedEntryPoint make_hook(const EntryPoint& entry);

}  // namespace heapscope::preload
