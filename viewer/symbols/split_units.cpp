#include "symbols/split_units.h"

#include <cstdlib>
#include <memory>
#include <utility>

#include "symbols/debug_search.h"

namespace heapscope::symbols {
namespace {

std::string_view split_file_name(const Die& skeleton) {
  return skeleton.text(skeleton.has_own(DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
}

Elf_Data* section_that_holds(Elf* elf, const char* text) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
    const char* name = elf_strptr(elf, names, header.sh_name);
    Elf_Data* data = name && std::string_view(name).ends_with("_str") ? elf_getdata(section, nullptr) : nullptr;
    if (data && reinterpret_cast<uintptr_t>(text) - reinterpret_cast<uintptr_t>(data->d_buf) < data->d_size)
      return data;
  }
  return nullptr;
}

// A split unit takes its addresses and lines from its skeleton, and libdw joins the two only if it opens the file
// itself, by the name that the skeleton gives. So, for that one call, it sees a table of strings that has the path of
// `file` in the name's place. libdw then checks that the file has a unit with the skeleton's id.
Die join(const Die& skeleton, const Descriptor& file) {
  const char* name = split_file_name(skeleton).data();
  Elf_Data* strings = section_that_holds(dwarf_getelf(dwarf_cu_getdwarf(skeleton.get()->cu)), name);
  if (!strings) return {};
  const std::string path = path_of_descriptor(file);
  const std::unique_ptr<char, decltype(&std::free)> stand_in(
      static_cast<char*>(std::calloc(strings->d_size + path.size() + 1, 1)), std::free);
  if (!stand_in) return {};
  path.copy(stand_in.get() + (name - static_cast<const char*>(strings->d_buf)), path.size());

  void* const original = std::exchange(strings->d_buf, stand_in.get());
  Dwarf_Die split{};
  dwarf_cu_info(skeleton.get()->cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  strings->d_buf = original;
  return Die(split);
}

}  // namespace

Descriptor SplitUnits::extract_from_package(uint64_t unit_id) {
  if (!packages_) {
    packages_.emplace();
    for (std::unique_ptr<ElfFile>& file : find_packages(module_, file_, places_)) {
      packages_->push_back(std::make_unique<DwarfPackage>(std::move(file)));
    }
  }
  for (const std::unique_ptr<DwarfPackage>& package : *packages_) {
    if (const std::string bytes = package->extract(unit_id); !bytes.empty()) return file_in_memory(bytes);
  }
  return {};
}

Die SplitUnits::entries_of(const Die& unit) {
  uint8_t kind = 0;
  uint64_t id = 0;
  dwarf_cu_info(unit.get()->cu, nullptr, &kind, nullptr, nullptr, &id, nullptr, nullptr);
  if (kind != DW_UT_skeleton) return unit;
  const auto [entry, is_new] = entries_.try_emplace(unit.key(), unit);
  if (!is_new) return entry->second;

  Descriptor file = extract_from_package(id);
  if (!file) file = open_split_file(module_, unit.text(DW_AT_comp_dir), split_file_name(unit), places_);
  if (const Die split = file ? join(unit, file) : Die()) {
    entry->second = split;
    opened_.insert(dwarf_cu_getdwarf(split.get()->cu));
  } else if (first_missing_file_.empty()) {
    first_missing_file_ = split_file_name(unit);
  }
  return entry->second;
}

}  // namespace heapscope::symbols
