#pragma once

#include <span>

#include "system/linker.h"

namespace heapscope::preload {

// Decides what operator new and delete do in this process, and looks for the real ones from `start` on.
// `malloc_is_replaced` says that calls of malloc bypass the hooks.
void find_next_operators(const link_map* start, bool malloc_is_replaced);

// For a library that is loaded late. None if the operators are left to reach malloc by themselves.
std::span<const Redirection> operator_redirections();

}  // namespace heapscope::preload
