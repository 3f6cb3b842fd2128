#include "symbols/debug_collection.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <filesystem>

#include "support/error.h"
#include "symbols/elf_file.h"

namespace heapscope::symbols {
namespace {

// The client brings libcurl and some thirty other libraries, too many to load at the start of every command.
template <typename Function>
Function* debuginfod_function(const char* name) {
  void* const library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
  if (library == nullptr) throw Error("DEBUGINFOD_URLS is set, but its client is missing: install libdebuginfod1");
  return reinterpret_cast<Function*>(dlsym(library, name));
}

Descriptor fetch_debug_file(const std::string& build_id) {
  const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  if (servers == nullptr || *servers == '\0') return {};
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(
      debuginfod_function<decltype(debuginfod_begin)>("debuginfod_begin")(),
      debuginfod_function<decltype(debuginfod_end)>("debuginfod_end"));
  const auto find = debuginfod_function<decltype(debuginfod_find_debuginfo)>("debuginfod_find_debuginfo");
  return Descriptor(find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr));
}

}  // namespace

DebugCollection::DebugCollection(const std::vector<std::string>& places) {
  namespace fs = std::filesystem;
  for (const std::string& place : places) {
    if (access(place.c_str(), R_OK) != 0) throw Error("cannot read {}: {}", place, errno_text());
    if (!fs::is_directory(place)) {
      add_file(place);
      continue;
    }
    places_.directories.push_back(place);
    for (const auto& entry : fs::recursive_directory_iterator(place, fs::directory_options::skip_permission_denied)) {
      if (std::error_code unreadable; entry.is_regular_file(unreadable)) add_file(entry.path());
    }
  }
  places_.directories.emplace_back(kSystemDebugDirectory);
  places_.open_elsewhere = [this](const std::string& build_id) { return open_shared_file(build_id); };
}

Descriptor DebugCollection::open_shared_file(const std::string& build_id) const {
  const auto found = paths_.find(build_id);
  return found != paths_.end() ? open_for_reading(found->second.front()) : fetch_debug_file(build_id);
}

std::vector<std::string> DebugCollection::paths_of(const std::string& build_id) const {
  const auto found = paths_.find(build_id);
  return found != paths_.end() ? found->second : std::vector<std::string>();
}

Descriptor DebugCollection::open_best(const std::string& build_id) const {
  Descriptor symbols_only;
  for (const std::string& path : paths_of(build_id)) {
    const ElfFile file(open_for_reading(path), path);
    if (file.has_dwarf() || file.section(".debug_str")) return file.duplicate();
    if (file.section(".symtab")) symbols_only = file.duplicate();
  }
  return symbols_only;
}

std::unique_ptr<ModuleFile> DebugCollection::open_module(const std::string& path) const {
  return std::make_unique<ModuleFile>(open_for_reading(path), path, places_);
}

void DebugCollection::add_file(const std::string& path) { paths_[open_module(path)->build_id()].push_back(path); }

std::unique_ptr<ModuleFile> DebugCollection::find(const std::string& build_id) const {
  // The id comes from a trace, and becomes part of a path or an address.
  if (build_id.empty() || build_id.find_first_not_of("0123456789abcdef") != std::string::npos) return nullptr;

  std::unique_ptr<ModuleFile> symbols_only;
  if (const auto found = paths_.find(build_id); found != paths_.end()) {
    for (const std::string& path : found->second) {
      std::unique_ptr<ModuleFile> file = open_module(path);
      if (file->has_debug_info()) return file;
      if (!symbols_only || file->has_symbol_table()) symbols_only = std::move(file);
    }
  }
  Descriptor debug_file = open_debug_file(build_id, places_);
  if (!debug_file) debug_file = fetch_debug_file(build_id);
  auto file = std::make_unique<ModuleFile>(std::move(debug_file), build_id + ".debug", places_);
  return file->build_id() == build_id ? std::move(file) : std::move(symbols_only);
}

}  // namespace heapscope::symbols
