#pragma once

#include <string_view>

#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// What a path or a name says about whose code it is. A call has the lowest of its three origins.
CodeOwner origin_of_module(std::string_view path);
CodeOwner origin_of_source(std::string_view path);
CodeOwner origin_of_function(std::string_view short_name);

bool is_allocator_wrapper(std::string_view short_name);

}  // namespace heapscope::analysis
