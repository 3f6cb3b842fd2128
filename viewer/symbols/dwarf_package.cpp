#include "symbols/dwarf_package.h"

#include <array>
#include <cstring>

// The format is that of DWARF 5, section 7.3.5, or of its forerunner, which is numbered 2 and goes with DWARF 4.
namespace heapscope::symbols {
namespace {

constexpr std::string_view kEntries = ".debug_info.dwo", kTypeEntries = ".debug_types.dwo",
                           kAbbreviations = ".debug_abbrev.dwo", kStringOffsets = ".debug_str_offsets.dwo",
                           kStrings = ".debug_str.dwo";

// By the number that heads a column of the index. Macros are left out.
constexpr std::array<std::string_view, 9> kColumnsOfVersion2 = {
    "", kEntries, kTypeEntries, kAbbreviations, ".debug_line.dwo", ".debug_loc.dwo", kStringOffsets, "", ""};
constexpr std::array<std::string_view, 9> kColumnsOfVersion5 = {"",
                                                                kEntries,
                                                                "",
                                                                kAbbreviations,
                                                                ".debug_line.dwo",
                                                                ".debug_loclists.dwo",
                                                                kStringOffsets,
                                                                "",
                                                                ".debug_rnglists.dwo"};

// 0 beyond the end.
template <typename Number>
Number number_at(std::string_view bytes, uint64_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

// All units share one table of strings, which is too large to copy for each. This gathers those that `offsets` refers
// to, and makes it refer to the copies.
std::string gather_strings(std::string_view all, std::string& offsets, size_t header_size) {
  std::string gathered;
  for (size_t at = header_size; at + sizeof(uint32_t) <= offsets.size(); at += sizeof(uint32_t)) {
    const std::string_view rest = all.substr(std::min<size_t>(number_at<uint32_t>(offsets, at), all.size()));
    const auto moved = static_cast<uint32_t>(gathered.size());
    std::memcpy(&offsets[at], &moved, sizeof moved);
    gathered.append(rest.substr(0, rest.find('\0'))).push_back('\0');
  }
  return gathered;
}

}  // namespace

DwarfPackage::DwarfPackage(std::unique_ptr<ElfFile> file) : file_(std::move(file)), stored_(*file_) {
  units_ = read_index(".debug_cu_index");
  for (auto& [signature, parts] : read_index(".debug_tu_index")) {
    const char* abbreviations = parts[kAbbreviations].data();
    type_units_[abbreviations].push_back(std::move(parts));
  }
}

std::string_view DwarfPackage::section(std::string_view name) {
  const auto [entry, is_new] = sections_.try_emplace(name);
  if (is_new) entry->second = stored_.contents(name);
  return entry->second;
}

// A header; a hash table of ids, and one of their rows' numbers from 1 on; the columns' heads; offsets; sizes.
absl::flat_hash_map<uint64_t, DwarfPackage::Parts> DwarfPackage::read_index(std::string_view name) {
  const std::string_view index = section(name);
  const auto field = [&](uint64_t table, uint64_t number) -> uint64_t {
    return number_at<uint32_t>(index, table + number * sizeof(uint32_t));
  };
  const uint64_t version = field(0, 0), columns = field(0, 1), rows = field(0, 2), slots = field(0, 3);
  const auto& names = version == 2 ? kColumnsOfVersion2 : kColumnsOfVersion5;
  const uint64_t ids = 16, row_numbers = ids + slots * 8, heads = row_numbers + slots * 4;
  const uint64_t offsets = heads + columns * 4, sizes = offsets + rows * columns * 4;
  if ((version != 2 && version != 5) || columns > names.size() || sizes + rows * columns * 4 > index.size()) return {};

  absl::flat_hash_map<uint64_t, Parts> units;
  for (uint64_t slot = 0; slot < slots; ++slot) {
    const uint64_t row = field(row_numbers, slot);
    if (row == 0 || row > rows) continue;
    Parts& parts = units[number_at<uint64_t>(index, ids + slot * 8)];
    for (uint64_t column = 0; column < columns; ++column) {
      const uint64_t head = field(heads, column), cell = (row - 1) * columns + column;
      if (head >= names.size() || names[head].empty()) continue;
      const std::string_view whole = section(names[head]);
      parts[names[head]] = whole.substr(std::min(field(offsets, cell), whole.size()), field(sizes, cell));
    }
  }
  return units;
}

std::string DwarfPackage::extract(uint64_t unit_id) {
  const auto unit = units_.find(unit_id);
  if (unit == units_.end() || file_->was_overwritten()) return {};
  absl::flat_hash_map<std::string_view, std::string> contents;
  for (const auto& [name, part] : unit->second) contents[name] = part;

  // A type unit that came from another .dwo file has other tables, and so cannot be read from this one.
  for (Parts& type_unit : type_units_[unit->second[kAbbreviations].data()]) {
    for (const std::string_view name : {kEntries, kTypeEntries}) contents[name] += type_unit[name];
  }
  const bool offsets_have_header = number_at<uint16_t>(contents[kEntries], sizeof(uint32_t)) >= 5;  // the version
  std::string strings = gather_strings(section(kStrings), contents[kStringOffsets], offsets_have_header ? 8 : 0);
  contents[kStrings] = std::move(strings);

  std::vector<StoredSection> sections;
  for (const auto& [name, bytes] : contents) {
    if (!bytes.empty()) sections.push_back({name, bytes});
  }
  std::string image(image_size(sections), '\0');
  return write_image(*file_, sections, image.data()) ? std::move(image) : std::string();
}

}  // namespace heapscope::symbols
