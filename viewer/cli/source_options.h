#pragma once

#include "cli/command.h"

namespace heapscope::cli {

inline Option source_folder_option() {
  return {.name = "--source-dir", .value = "DIR", .help = "Look for source files under DIR, and nowhere else"};
}

}  // namespace heapscope::cli
