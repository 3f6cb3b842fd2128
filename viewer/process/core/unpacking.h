#pragma once

#include <string>

#include "support/descriptor.h"

namespace heapscope::process {

// Whether the file starts like a core, plain or compressed with zstd.
bool is_core_file(const std::string& path);

// Opens a core for reading at any offset. zstd can be read only from its start, so such a core is unpacked into a file
// without a name, in $TMPDIR or /var/tmp, which the kernel removes however we end. Pages of zeros take no room there.
// A stream that is cut or damaged gives what precedes the fault. Throws Error.
struct UnpackedCore {
  explicit UnpackedCore(const std::string& path);

  Descriptor file;
  bool is_damaged = false;
};

}  // namespace heapscope::process
