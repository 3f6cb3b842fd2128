#include "record/recording/module_set.h"

#include <sys/stat.h>

#include <utility>

#include "protocol/events.h"
#include "trace/model/generated_code.h"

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

trace::ModuleId ModuleSet::add_generated_code(symbols::PerfMap::Writer writer) {
  // The children of a forking server must leave ids for files.
  if (modules_.size() > protocol::kMaxModuleId / 2) return 0;
  const std::string path(trace::kGeneratedCode);
  writers_[modules_.size()] = std::move(writer);
  modules_.push_back(files_.emplace_back(std::make_unique<symbols::ModuleFile>(Descriptor(), path)).get());
  catalog_.modules.push_back({path});
  return modules_.size() - 1;
}

const symbols::PerfMap::Writer* ModuleSet::writer_of(trace::ModuleId module) const {
  const auto found = writers_.find(module);
  return found != writers_.end() ? &found->second : nullptr;
}

protocol::LsanCallbacks ModuleSet::lsan_callbacks_of(trace::ModuleId executable) {
  if (executable == 0 || !modules_[executable]->has_symbol_table()) return {};
  const auto [entry, is_new] = lsan_callbacks_.try_emplace(executable);
  if (is_new) {
    const std::unique_ptr<symbols::ModuleFile> file = modules_[executable]->reopen();
    const auto address_of = [&](const char* name) {
      return file->find_symbol(name).value_or(symbols::Symbol{}).address;
    };
    entry->second = {address_of(protocol::kLsanDefaultSuppressions), address_of(protocol::kLsanIsTurnedOff)};
  }
  return entry->second;
}

}  // namespace heapscope::record
