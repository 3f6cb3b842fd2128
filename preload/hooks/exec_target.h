#pragma once

namespace heapscope::preload {

enum class Search : bool { kNo, kInPath };

// False for a program that would not run as usual with the library preloaded.
bool tolerates_library(const char* program, Search search);
// The same for a path from a folder, or for the descriptor itself if the path is empty.
bool tolerates_library(int descriptor, const char* path);

bool is_script(const char* program);

}  // namespace heapscope::preload
