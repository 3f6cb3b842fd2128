#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

namespace heapscope::symbols {
namespace {

bool is_definition(const Elf64_Sym& entry) { return entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS; }

// Of several names for one address, the least is the one that a caller would write: strdup, not __GI___strdup.
auto alias_rank(const Elf64_Sym& entry, std::string_view name) {
  return std::tuple(ELF64_ST_BIND(entry.st_info) == STB_LOCAL, name.find_first_not_of('_'), name.size(), name);
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file) {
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

std::vector<const Elf64_Sym*> SymbolTable::without_aliases(bool variables_only) const {
  std::vector<const Elf64_Sym*> chosen;
  for (const Elf64_Sym& entry : entries_) {
    int type = ELF64_ST_TYPE(entry.st_info);
    bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    if (is_definition(entry) && entry.st_size > 0 && (type == STT_OBJECT || (is_code && !variables_only))) {
      chosen.push_back(&entry);
    }
  }
  std::sort(chosen.begin(), chosen.end(), [this](const Elf64_Sym* a, const Elf64_Sym* b) {
    if (a->st_value != b->st_value) return a->st_value < b->st_value;
    if (a->st_size != b->st_size) return a->st_size > b->st_size;
    return alias_rank(*a, symbol_of(*a).name) < alias_rank(*b, symbol_of(*b).name);
  });
  auto same = [](const Elf64_Sym* a, const Elf64_Sym* b) {
    return a->st_value == b->st_value && a->st_size == b->st_size;
  };
  chosen.erase(std::unique(chosen.begin(), chosen.end(), same), chosen.end());
  return chosen;
}

std::optional<Symbol> SymbolTable::covering(uint64_t address) {
  if (!by_address_) {
    by_address_.emplace();
    for (const Elf64_Sym* entry : without_aliases(false)) {
      by_address_->add(entry->st_value, entry->st_value + entry->st_size, entry);
    }
  }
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

std::span<const Symbol> SymbolTable::variables() {
  if (!variables_) {
    variables_.emplace();
    for (const Elf64_Sym* entry : without_aliases(true)) variables_->push_back(symbol_of(*entry));
  }
  return *variables_;
}

}  // namespace heapscope::symbols
