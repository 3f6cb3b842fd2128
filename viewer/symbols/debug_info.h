#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "symbols/definition_index.h"
#include "symbols/die.h"
#include "symbols/dwarf_file.h"
#include "symbols/module_file.h"
#include "symbols/range_index.h"
#include "symbols/scopes.h"
#include "symbols/split_units.h"

namespace heapscope::symbols {

// A module's DWARF. Every index covers one unit or one scope, and is built when a question first needs it.
class DebugInfo {
 public:
  // `file` is the module or its separate debug file. All three must outlive this.
  DebugInfo(const ElfFile& module, const ElfFile& file, const DebugPlaces& places);

  explicit operator bool() const { return file_.dwarf() != nullptr; }

  // The function that holds an address and the calls inlined there, innermost first.
  std::vector<Die> calls_at(uint64_t address);
  std::vector<SourceLocation> locate(uint64_t address);

  const DefinitionIndex& definitions();  // the only question that reads every unit
  bool holds(const Die& die) const;

  // A file that was needed so far and not found; empty if there is none.
  const std::string& missing_file() const {
    return missing_shared_file_.empty() ? split_units_.first_missing_file() : missing_shared_file_;
  }

 private:
  struct UnitCode {
    RangeIndex<Die> functions;
    bool has_nested_functions = false;
  };

  Die unit_at(uint64_t address);
  Die function_at(const Die& unit, uint64_t address);
  RangeIndex<Die>& calls_inlined_in(const Die& caller);
  const std::string& function_name(const Die& function);

  // In this order, because the module's own DWARF refers to the shared one.
  std::unique_ptr<ElfFile> shared_elf_;
  std::unique_ptr<DwarfFile> shared_file_;
  DwarfFile file_;
  SplitUnits split_units_;
  std::string missing_shared_file_;

  RangeIndex<Die> units_by_address_;
  bool has_all_units_ = false;
  absl::flat_hash_map<const void*, UnitCode> code_of_unit_;
  absl::flat_hash_map<const void*, RangeIndex<Die>> inlined_calls_;
  Scopes scopes_;
  std::optional<DefinitionIndex> definitions_;
  absl::node_hash_map<const void*, std::string> function_names_;
};

}  // namespace heapscope::symbols
