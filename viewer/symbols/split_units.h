#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <vector>

#include "symbols/die.h"
#include "symbols/dwarf_package.h"
#include "symbols/module_file.h"

namespace heapscope::symbols {

// With -gsplit-dwarf a unit is a skeleton that has the lines, and its entries are in a .dwo file or in a package.
class SplitUnits {
 public:
  // `file` has the skeletons. It is the module or its separate debug file.
  SplitUnits(const ElfFile& module, const ElfFile& file, const DebugPlaces& places)
      : module_(module), file_(file), places_(places) {}

  // The unit that has this one's entries. That is itself if it is no skeleton, or if they cannot be found.
  Die entries_of(const Die& unit);

  bool holds(Dwarf* dwarf) const { return opened_.contains(dwarf); }
  const std::string& first_missing_file() const { return first_missing_file_; }

 private:
  Descriptor extract_from_package(uint64_t unit_id);

  const ElfFile& module_;
  const ElfFile& file_;
  const DebugPlaces& places_;
  std::optional<std::vector<std::unique_ptr<DwarfPackage>>> packages_;  // has a value once they were looked for
  absl::flat_hash_map<const void*, Die> entries_;                       // by skeleton
  absl::flat_hash_set<Dwarf*> opened_;
  std::string first_missing_file_;
};

}  // namespace heapscope::symbols
