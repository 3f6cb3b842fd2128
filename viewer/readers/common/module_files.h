#pragma once

#include <vector>

#include "readers/common/reader.h"

namespace heapscope::readers {

// Indexed by ModuleId, and null for a module that the process has not loaded.
inline std::vector<symbols::ModuleFile*> files_by_id(Heap& heap) {
  std::vector<symbols::ModuleFile*> files(heap.catalog().modules.size());
  for (const LoadedModule& module : heap.process().modules) files[module.id] = module.file;
  return files;
}

}  // namespace heapscope::readers
