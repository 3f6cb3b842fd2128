#pragma once

namespace heapscope::preload {

enum class Search : bool { kNo, kInPath };

// False for a program that would not run as usual with the library preloaded.
bool tolerates_library(const char* program, Search search);

bool is_script(const char* program);

}  // namespace heapscope::preload
