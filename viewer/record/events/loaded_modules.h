#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "protocol/events.h"
#include "record/recording/module_set.h"
#include "snapshot/stopped_process.h"

namespace heapscope::record {

// The modules that one process has loaded.
class LoadedModules {
 public:
  LoadedModules(ModuleSet& all, int pid) : all_(all), pid_(pid) {}

  // Opens the file as the process sees it. The process waits meanwhile, so the file is still the one that it loaded.
  trace::ModuleId load(const protocol::ModuleLoad& event, std::string_view path);
  void unload(uint64_t index) { by_index_.erase(index); }

  // "glibc", "jemalloc", ...
  std::string allocator_name() const;

  // Fills in the modules.
  void describe(snapshot::StoppedProcess& process) const;

 private:
  trace::ModuleId open_module(const protocol::ModuleLoad& event, std::string path);

  ModuleSet& all_;
  int pid_;
  std::map<uint64_t, process::LoadedModule> by_index_;
  trace::ModuleId allocator_ = 0;
};

}  // namespace heapscope::record
