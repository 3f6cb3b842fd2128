#include "symbols/module_file.h"

#include <absl/container/flat_hash_map.h>

#include <cstring>

#include "symbols/debug_info.h"
#include "symbols/debug_search.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/swift_demangler.h"
#include "symbols/symbol_table.h"

namespace heapscope::symbols {

struct ModuleFile::State {
  // The module itself if it has DWARF or no separate debug file.
  const ElfFile& debug_file() {
    if (!separate) separate = file.has_dwarf() ? nullptr : find_debug_file(file, places);
    return *separate ? **separate : file;
  }

  SymbolTable& symbol_table() {
    if (symbols) return *symbols;
    if (file.section(".symtab")) return symbols.emplace(file);
    if (debug_file().section(".symtab")) return symbols.emplace(debug_file());
    embedded = find_embedded_symbols(file);
    return symbols.emplace(file, embedded.get());
  }

  ElfFile file;
  DebugPlaces places;
  // Every snapshot asks this of every module, and a server that forks has a snapshot for each child.
  const names::CodeOwner owner = names::owner_of_module(file.path());
  const bool is_system_library = names::is_installed_library(file.path());
  const bool is_python = names::is_file_of(names::Library::kPython, file.path());
  std::vector<Segment> segments;
  uint64_t tls_size = 0;
  std::optional<std::unique_ptr<ElfFile>> separate;  // has a value once it was looked for
  std::unique_ptr<ElfFile> embedded;
  std::optional<SymbolTable> symbols;
  std::optional<DebugInfo> debug_info;
  absl::flat_hash_map<const void*, std::string> function_names;  // demangled, by the address of the mangled name
};

ModuleFile::ModuleFile(Descriptor file, std::string path, DebugPlaces places)
    : state_(new State{ElfFile(std::move(file), std::move(path)), std::move(places)}) {
  for (const GElf_Phdr& header : state_->file.program_headers()) {
    if (header.p_type == PT_TLS) state_->tls_size = header.p_memsz;
    if (header.p_type != PT_LOAD) continue;
    state_->segments.push_back(
        {header.p_vaddr, header.p_vaddr + header.p_memsz, (header.p_flags & PF_W) != 0, (header.p_flags & PF_X) != 0});
  }
}

ModuleFile::~ModuleFile() = default;

std::unique_ptr<ModuleFile> ModuleFile::reopen() const {
  return std::make_unique<ModuleFile>(state_->file.was_overwritten() ? Descriptor() : state_->file.duplicate(), path(),
                                      state_->places);
}

const std::string& ModuleFile::path() const { return state_->file.path(); }
const std::string& ModuleFile::build_id() const { return state_->file.build_id(); }
names::CodeOwner ModuleFile::owner() const { return state_->owner; }
std::span<const Segment> ModuleFile::segments() const { return state_->segments; }
uint64_t ModuleFile::tls_size() const { return state_->tls_size; }
bool ModuleFile::has_section(std::string_view name) const { return state_->file.section(name) != nullptr; }

std::optional<Segment> ModuleFile::section(std::string_view name) const {
  const ElfFile::Section* found = state_->file.section(name);
  if (found == nullptr) return std::nullopt;
  return Segment{found->header.sh_addr, found->header.sh_addr + found->header.sh_size};
}

bool ModuleFile::may_import(std::string_view name) const {
  const std::optional<Segment> table = section(".dynstr");
  const std::vector<uint8_t> names = table ? contents(table->begin, table->end - table->begin) : std::vector<uint8_t>();
  const std::string terminated(name);
  return !names.empty() && memmem(names.data(), names.size(), terminated.c_str(), name.size() + 1) != nullptr;
}

std::vector<uint8_t> ModuleFile::contents(uint64_t address, size_t size) const {
  for (const GElf_Phdr& header : state_->file.program_headers()) {
    const uint64_t offset = address - header.p_vaddr;
    if (header.p_type != PT_LOAD || offset >= header.p_filesz) continue;
    return state_->file.read(header.p_offset + offset, std::min(size, header.p_filesz - offset));
  }
  return {};
}

std::vector<SourceLocation> ModuleFile::locate(uint64_t return_address) {
  uint64_t call = return_address - 1;  // what follows a call may belong to the next line or function
  const std::optional<Symbol> symbol = symbol_at(call);
  if (symbol && symbol->address == call) call = await_in(*symbol);
  std::vector<SourceLocation> locations;
  if (DebugInfo* info = debug_info()) locations = info->locate(call);
  // The symbol is what callers link to, so a function has one name with and without debug information.
  if (symbol) {
    if (locations.empty()) locations.emplace_back();
    const auto [known, is_new] = state_->function_names.try_emplace(symbol->name.data());
    if (is_new) known->second = demangle(symbol->name);
    const std::string& name = known->second;
    bool stayed_mangled = name.starts_with("_Z") && !locations.back().function.empty();
    if (!stayed_mangled) locations.back().function = name;
  }
  return locations;
}

std::optional<Symbol> ModuleFile::symbol_at(uint64_t address) { return state_->symbol_table().covering(address); }

std::optional<Symbol> ModuleFile::find_symbol(std::string_view mangled_name) {
  return state_->symbol_table().named(mangled_name);
}

std::vector<Symbol> ModuleFile::find_symbols(const std::function<bool(std::string_view)>& is_wanted) {
  return state_->symbol_table().all_named(is_wanted);
}

std::span<const Symbol> ModuleFile::variables() { return state_->symbol_table().variables(); }

bool ModuleFile::has_debug_info() { return state_->debug_file().has_dwarf(); }

bool ModuleFile::has_symbol_table() const { return has_section(".symtab"); }

bool ModuleFile::is_system_library() const { return state_->is_system_library; }

bool ModuleFile::describes_types() {
  if (state_->is_python) return false;  // wherever it is installed
  return !(is_system_library() && owner() == names::CodeOwner::kRuntime) && has_debug_info();
}

std::string ModuleFile::missing_debug_file() const {
  return state_->debug_info ? state_->debug_info->missing_file() : "";
}

DebugInfo* ModuleFile::debug_info() {
  if (!has_debug_info() || state_->debug_file().was_overwritten()) return nullptr;
  if (!state_->debug_info) state_->debug_info.emplace(state_->file, state_->debug_file(), state_->places);
  return *state_->debug_info ? &*state_->debug_info : nullptr;
}

}  // namespace heapscope::symbols
