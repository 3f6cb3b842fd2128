#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "protocol/events.h"
#include "record/recording/symbolizer.h"
#include "snapshot/stopped_process.h"

namespace heapscope::record {

// The modules that one process has loaded.
class LoadedModules {
 public:
  LoadedModules(Symbolizer& symbolizer, int pid) : symbolizer_(symbolizer), pid_(pid) {}

  // Opens the file as the process sees it. The process waits meanwhile, so the file is still the one that it loaded.
  trace::ModuleId load(const protocol::ModuleLoad& event, std::string_view path);
  void unload(uint64_t index) { by_index_.erase(index); }

  // "glibc", "jemalloc", ...
  std::string allocator_name() const;

  // Fills in the modules.
  void describe(snapshot::StoppedProcess& process) const;

 private:
  trace::ModuleId open_module(const protocol::ModuleLoad& event, std::string path);

  Symbolizer& symbolizer_;
  int pid_;
  std::map<uint64_t, process::LoadedModule> by_index_;
  trace::ModuleId allocator_ = 0;
};

}  // namespace heapscope::record
