#pragma once

#include <cstdint>

#include "support/descriptor.h"

namespace heapscope::record {

struct MappedFile {
  Descriptor file;
  bool has_only_headers = false;  // the file is gone, and this is a copy of its first page from the process's memory
};

// The file that a process has mapped for a module. That is `named`, which was opened by the module's path, unless the
// path has since been given to another file, as by an upgrade, or was relative to a folder that the process has left.
MappedFile find_mapped_file(int pid, uint64_t bias, uint64_t dynamic_section, Descriptor named);

}  // namespace heapscope::record
