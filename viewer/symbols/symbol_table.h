#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/module_file.h"
#include "symbols/range_index.h"

namespace heapscope::symbols {

// A file's .symtab, or else its .dynsym. The files must outlive it.
class SymbolTable {
 public:
  // The symbols of `more` are added to them.
  explicit SymbolTable(const ElfFile& file, const ElfFile* more = nullptr);

  std::optional<Symbol> covering(uint64_t address);
  std::optional<Symbol> named(std::string_view name) const;
  std::vector<Symbol> all_named(const std::function<bool(std::string_view)>& is_wanted) const;
  std::span<const Symbol> variables();

 private:
  void read(const ElfFile& file);
  Symbol symbol_of(const Elf64_Sym& entry) const;
  bool is_plainer(const Elf64_Sym& one, const Elf64_Sym& other) const;
  void index();

  std::span<const Elf64_Sym> entries_;
  std::string_view names_;
  std::vector<Elf64_Sym> joined_entries_;  // what the two above refer to, if there are two files
  std::string joined_names_;
  std::optional<RangeIndex<const Elf64_Sym*>> by_address_;
  std::vector<const Elf64_Sym*> variable_entries_;  // until their names are asked for
  std::vector<Symbol> variables_;
};

}  // namespace heapscope::symbols
