#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/stored_sections.h"

namespace heapscope::symbols {

// A .dwp file, into which the .dwo files of a module were packed. libdw reads those only from version 0.191 on, and
// then only beside a file that it has opened itself.
class DwarfPackage {
 public:
  explicit DwarfPackage(std::unique_ptr<ElfFile> file);

  // The bytes of a .dwo file with this unit; empty if the package does not have it.
  std::string extract(uint64_t unit_id);

 private:
  // Each section is the units' parts of it, one after the other. These are one unit's, by the section's name.
  using Parts = absl::flat_hash_map<std::string_view, std::string_view>;

  absl::flat_hash_map<uint64_t, Parts> read_index(std::string_view name);
  std::string_view section(std::string_view name);

  std::unique_ptr<ElfFile> file_;
  StoredSections stored_;
  absl::flat_hash_map<std::string_view, std::string_view> sections_;
  absl::flat_hash_map<uint64_t, Parts> units_;                       // by id
  absl::flat_hash_map<const char*, std::vector<Parts>> type_units_;  // by the abbreviations of their .dwo file
};

}  // namespace heapscope::symbols
