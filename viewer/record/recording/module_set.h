#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "protocol/shared_memory.h"
#include "support/descriptor.h"
#include "symbols/debug_collection.h"
#include "symbols/module_file.h"
#include "symbols/perf_map.h"
#include "trace/model/catalog.h"

namespace heapscope::record {

// Keeps the files of a recording's modules open.
class ModuleSet {
 public:
  explicit ModuleSet(trace::Catalog& catalog) : catalog_(catalog) {}

  // For the modules that are added from now on.
  void use_debug_files(std::shared_ptr<const symbols::DebugCollection> files) { debug_files_ = std::move(files); }

  // The same file has the same id in every process. Gives 0 when there are too many.
  trace::ModuleId add_module(Descriptor file, const std::string& path, symbols::DebugPlaces places = {});

  // The code that one process makes as it runs. Gives 0 when there are too many.
  trace::ModuleId add_generated_code(symbols::PerfMap::Writer writer);
  const symbols::PerfMap::Writer* writer_of(trace::ModuleId module) const;  // null for any other module

  // Indexed by ModuleId. Their symbols and debug information are for the first worker alone.
  std::span<symbols::ModuleFile* const> files() const { return modules_; }

  protocol::LsanCallbacks lsan_callbacks_of(trace::ModuleId executable);

 private:
  trace::Catalog& catalog_;
  std::shared_ptr<const symbols::DebugCollection> debug_files_;
  std::vector<std::unique_ptr<symbols::ModuleFile>> files_;
  std::vector<symbols::ModuleFile*> modules_ = {nullptr};
  absl::flat_hash_map<std::tuple<std::string, uint64_t, uint64_t, int64_t, int64_t>, trace::ModuleId> module_ids_;
  absl::flat_hash_map<trace::ModuleId, symbols::PerfMap::Writer> writers_;
  absl::flat_hash_map<trace::ModuleId, protocol::LsanCallbacks> lsan_callbacks_;
};

}  // namespace heapscope::record
