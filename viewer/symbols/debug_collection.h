#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "symbols/module_file.h"

namespace heapscope::symbols {

// Finds the debug file of a build id, long after its module ran and perhaps on another machine.
class DebugCollection {
 public:
  // Each place is a debug file or an unstripped binary, or a folder that has such files at any depth, under any names.
  // Throws Error for a place that does not exist.
  explicit DebugCollection(const std::vector<std::string>& places);
  DebugCollection(const DebugCollection&) = delete;

  // Looks in the places, then in the system's debug directory, then asks the servers of DEBUGINFOD_URLS if that is set.
  // A file with debug information wins over one with symbols alone. Null if there is neither.
  // The collection must outlive it.
  std::unique_ptr<ModuleFile> find(const std::string& build_id) const;

  // These look in the places alone.
  std::vector<std::string> paths_of(const std::string& build_id) const;
  Descriptor open_best(const std::string& build_id) const;  // one with debug information, or else symbols; or invalid

 private:
  Descriptor open_shared_file(const std::string& build_id) const;
  void add_file(const std::string& path);
  std::unique_ptr<ModuleFile> open_module(const std::string& path) const;

  DebugPlaces places_{.directories = {}};
  absl::flat_hash_map<std::string, std::vector<std::string>> paths_;  // by build id
};

}  // namespace heapscope::symbols
