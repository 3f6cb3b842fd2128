#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/events.h"
#include "protocol/shared_memory.h"
#include "record/recording/module_set.h"
#include "snapshot/stopped_process.h"

namespace heapscope::record {

// The modules that one process has loaded.
class LoadedModules {
 public:
  LoadedModules(ModuleSet& all, int pid) : all_(all), pid_(pid) {}

  // Opens the file that the process has mapped.
  trace::ModuleId load(const protocol::ModuleLoad& event, std::string_view path);
  void unload(uint64_t index) { by_index_.erase(index); }

  // Tells the process how to hook an allocator that is linked into its executable.
  void plan_patches(trace::ModuleId id, protocol::ProcessHeader& header);

  // What the user should know about the modules that were loaded since the last call.
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

  // "glibc", "jemalloc", ...
  std::string allocator_name() const;
  bool uses_glibc_malloc() const;

  // Fills in the modules.
  void describe(snapshot::StoppedProcess& process) const;

 private:
  trace::ModuleId open_module(const protocol::ModuleLoad& event, std::string path);
  symbols::PerfMap::Writer as_writer_of_perf_map() const;

  ModuleSet& all_;
  int pid_;
  std::map<uint64_t, process::LoadedModule> by_index_;
  trace::ModuleId allocator_ = 0;
  std::string linked_allocator_;        // its name
  trace::ModuleId home_of_malloc_ = 0;  // if that is the executable
  symbols::DebugPlaces debug_places_;
  std::vector<std::string> notes_;
};

}  // namespace heapscope::record
