#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace heapscope::symbols {
namespace {

bool is_definition(const Elf64_Sym& entry) { return entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS; }

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile* more) {
  read(file);
  if (more == nullptr) return;
  const SymbolTable other(*more);
  joined_names_.append(other.names_).append(names_);
  joined_entries_.assign(other.entries_.begin(), other.entries_.end());
  for (const Elf64_Sym& entry : entries_) joined_entries_.emplace_back(entry).st_name += other.names_.size();
  names_ = joined_names_;
  entries_ = joined_entries_;
}

void SymbolTable::read(const ElfFile& file) {
  const ElfFile::Section* table = file.section(".symtab");
  if (!table) table = file.section(".dynsym");
  if (!table || file.was_overwritten()) return;
  Elf_Data* entries = elf_getdata(table->handle, nullptr);
  Elf_Data* names = elf_getdata(elf_getscn(file.elf(), table->header.sh_link), nullptr);
  if (!entries || !names || entries->d_type != ELF_T_SYM || !names->d_buf) return;
  names_ = {static_cast<const char*>(names->d_buf), names->d_size};
  if (!names_.ends_with('\0')) return;
  entries_ = {static_cast<const Elf64_Sym*>(entries->d_buf), entries->d_size / sizeof(Elf64_Sym)};
}

Symbol SymbolTable::symbol_of(const Elf64_Sym& entry) const {
  std::string_view name = entry.st_name < names_.size() ? names_.data() + entry.st_name : "";
  return {name.substr(0, name.find('@')), entry.st_value, entry.st_size};  // a version follows the '@'
}

// Of several names for one address, the plainest is the one that a caller would write: strdup, not __GI___strdup.
bool SymbolTable::is_plainer(const Elf64_Sym& one, const Elf64_Sym& other) const {
  const auto rank = [this](const Elf64_Sym& entry) {
    const std::string_view name = symbol_of(entry).name;
    return std::tuple(ELF64_ST_BIND(entry.st_info) == STB_LOCAL, name.find_first_not_of('_'), name.size(), name);
  };
  return rank(one) < rank(other);
}

void SymbolTable::index() {
  struct Placed {
    uint64_t begin, end;
    const Elf64_Sym* entry;
  };
  std::vector<Placed> placed;
  for (const Elf64_Sym& entry : entries_) {
    const int type = ELF64_ST_TYPE(entry.st_info);
    const bool has_address = type == STT_OBJECT || type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    if (has_address && is_definition(entry) && entry.st_size > 0) {
      placed.push_back({entry.st_value, entry.st_value + entry.st_size, &entry});
    }
  }
  // Of symbols that begin at one address the shortest comes last, and wins.
  std::stable_sort(placed.begin(), placed.end(), [](const Placed& a, const Placed& b) {
    return std::tie(a.begin, b.end) < std::tie(b.begin, a.end);
  });
  by_address_.emplace();
  for (auto alias = placed.begin(); alias != placed.end();) {
    Placed best = *alias;
    for (++alias; alias != placed.end() && alias->begin == best.begin && alias->end == best.end; ++alias) {
      if (is_plainer(*alias->entry, *best.entry)) best = *alias;
    }
    by_address_->add(best.begin, best.end, best.entry);
    if (ELF64_ST_TYPE(best.entry->st_info) == STT_OBJECT) variable_entries_.push_back(best.entry);
  }
}

std::optional<Symbol> SymbolTable::covering(uint64_t address) {
  if (!by_address_) index();
  const auto* found = by_address_->find(address);
  return found ? std::optional(symbol_of(**found)) : std::nullopt;
}

std::optional<Symbol> SymbolTable::named(std::string_view name) const {
  // Backwards, because exported symbols follow local ones.
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (!is_definition(*entry) || entry->st_name + name.size() >= names_.size()) continue;
    char after = names_[entry->st_name + name.size()];
    if ((after == '\0' || after == '@') && names_.substr(entry->st_name, name.size()) == name) return symbol_of(*entry);
  }
  return std::nullopt;
}

std::vector<Symbol> SymbolTable::all_named(const std::function<bool(std::string_view)>& is_wanted) const {
  std::vector<Symbol> found;
  for (const Elf64_Sym& entry : entries_) {
    if (!is_definition(entry)) continue;
    if (const Symbol symbol = symbol_of(entry); is_wanted(symbol.name)) found.push_back(symbol);
  }
  return found;
}

std::span<const Symbol> SymbolTable::variables() {
  if (!by_address_) index();
  for (const Elf64_Sym* entry : std::exchange(variable_entries_, {})) variables_.push_back(symbol_of(*entry));
  return variables_;
}

}  // namespace heapscope::symbols
