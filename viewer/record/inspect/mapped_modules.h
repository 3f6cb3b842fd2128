#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "process/image.h"

namespace heapscope::record {

struct MappedModule {
  std::string path;
  uint64_t header = 0;  // the address of its file's start
  uint64_t bias = 0;
  uint64_t dynamic_section = 0;  // or its header, if it has none
};

// The program and then its libraries, known by the ELF headers in an image's memory. `executable` is the path that the
// kernel ran, which may be the loader's.
std::vector<MappedModule> find_mapped_modules(const process::ProcessImage& image, const std::string& executable);

}  // namespace heapscope::record
