#pragma once

#include <string>
#include <vector>

#include "process/core/core_file.h"
#include "process/core/core_memory.h"
#include "process/core/core_modules.h"
#include "process/core/unpacking.h"

namespace heapscope::process {

// A core file as the source of an image. It neither runs nor loads any file that the core names.
class CoreDump {
 public:
  // Throws Error.
  CoreDump(const std::string& path, const FilePlaces& places);
  CoreDump(const CoreDump&) = delete;

  // Its memory is valid while this is. It lacks the modules, which the caller has to open. Its pid may by
  // now be that of another process, or be of another machine.
  ProcessImage image();
  std::vector<CoreModule>& modules() { return modules_; }  // the executable first

  int pid() const { return core_.pid; }
  int signal() const { return core_.signal; }

  // Why blocks may be missing, so that nothing can be said about leaks; empty for a whole core.
  std::string why_incomplete() const;

  // What may point at blocks though no core has it, as in "an epoll set"; empty if there is no sign of any.
  std::string unseen_holder();

 private:
  uint64_t auxiliary(uint64_t type) const;
  const CoreModule* module_at(uint64_t address) const;
  void add_contents(const CoreModule& module);
  void list_mappings();
  void name_mappings();
  void name_heap();
  bool program_imports(std::string_view function);

  UnpackedCore file_;
  CoreFile core_;
  CoreMemory memory_;
  std::vector<CoreModule> modules_;
  std::vector<Mapping> mappings_;
  uint64_t omitted_bytes_ = 0;  // writable, and no module's
};

}  // namespace heapscope::process
