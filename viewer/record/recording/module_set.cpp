#include "record/recording/module_set.h"

#include <sys/stat.h>

#include <utility>

#include "protocol/events.h"

namespace heapscope::record {

trace::ModuleId ModuleSet::add_module(Descriptor file, const std::string& path, symbols::DebugPlaces places) {
  struct stat status = {};
  fstat(file.get(), &status);
  if (modules_.size() > protocol::kMaxModuleId) return 0;
  const auto [entry, is_new] = module_ids_.try_emplace(
      {path, status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, modules_.size());
  if (is_new) {
    if (debug_files_)
      places.open_given = [files = debug_files_](const std::string& id) { return files->open_best(id); };
    modules_.push_back(files_.emplace_back(std::make_unique<symbols::ModuleFile>(std::move(file), path, places)).get());
    catalog_.modules.push_back({path, modules_.back()->build_id()});
  }
  return entry->second;
}

}  // namespace heapscope::record
