#include "symbols/debug_info.h"

#include <algorithm>

#include "symbols/debug_search.h"
#include "symbols/demangle.h"

namespace heapscope::symbols {
namespace {

// Linkers move the ranges of discarded code to address 0 or 1, where they would cover a small program's real code.
bool is_kept_code(uint64_t begin, uint64_t end) { return begin > 1 && begin < end; }

void add_ranges(RangeIndex<Die>& index, const Die& die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(die.get(), next, &base, &begin, &end)) > 0;) {
    if (is_kept_code(begin, end)) index.add(begin, end, die);
  }
}

// Indexes the descendants that have this tag, looking into those for which `enter` holds.
template <typename Predicate>
void index_descendants(RangeIndex<Die>& index, const Die& root, int tag, Predicate enter) {
  std::vector<Die> pending = {root};
  while (!pending.empty()) {
    Die scope = pending.back();
    pending.pop_back();
    for (const Die& child : scope.children()) {
      int child_tag = child.tag();
      if (child_tag == tag) add_ranges(index, child);
      if (enter(child, child_tag)) pending.push_back(child);
    }
  }
}

template <typename Visitor>
void for_each_unit(Dwarf* dwarf, Visitor visit) {
  Dwarf_Die unit;
  for (Dwarf_CU* next = nullptr; dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (unit.addr) visit(Die(unit));
  }
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& module, const ElfFile& file, const DebugPlaces& places)
    : file_(file), split_units_(module, file, places) {
  if (!file_.dwarf()) return;
  shared_elf_ = find_shared_debug_file(file, file_.dwarf(), places);
  if (shared_elf_) {
    shared_file_ = std::make_unique<DwarfFile>(*shared_elf_);
    if (shared_file_->dwarf()) dwarf_setalt(file_.dwarf(), shared_file_->dwarf());
  } else {
    missing_shared_file_ = shared_debug_file_path(file, file_.dwarf());
  }

  Dwarf_Aranges* ranges = nullptr;
  size_t count = 0;
  if (dwarf_getaranges(file_.dwarf(), &ranges, &count) != 0) return;
  for (size_t index = 0; index < count; ++index) {
    Dwarf_Addr begin = 0;
    Dwarf_Word size = 0;
    Dwarf_Off offset = 0;
    Dwarf_Die unit;
    if (dwarf_getarangeinfo(dwarf_onearange(ranges, index), &begin, &size, &offset) == 0 &&
        is_kept_code(begin, begin + size) && dwarf_offdie(file_.dwarf(), offset, &unit)) {
      units_by_address_.add(begin, begin + size, Die(unit));
    }
  }
}

// Clang leaves its units out of .debug_aranges, also where GCC's are in it.
Die DebugInfo::unit_at(uint64_t address) {
  const Die* unit = units_by_address_.find(address);
  if (!unit && !std::exchange(has_all_units_, true)) {
    for_each_unit(file_.dwarf(), [this](const Die& one) { add_ranges(units_by_address_, one); });
    unit = units_by_address_.find(address);
  }
  return unit ? *unit : Die();
}

// Nearly all code is described at namespace level, so the much larger rest of a unit is searched only for what is
// missing there: GCC nests the methods of local classes and lambdas in their function.
Die DebugInfo::function_at(const Die& unit, uint64_t address) {
  auto [entry, is_new] = code_of_unit_.try_emplace(unit.key());
  UnitCode& code = entry->second;
  if (is_new) {
    index_descendants(code.functions, split_units_.entries_of(unit), DW_TAG_subprogram,
                      [](const Die&, int tag) { return tag == DW_TAG_namespace || tag == DW_TAG_module; });
  }
  const Die* function = code.functions.find(address);
  if (!function && !std::exchange(code.has_nested_functions, true)) {
    code.functions = {};
    index_descendants(code.functions, split_units_.entries_of(unit), DW_TAG_subprogram, [](const Die& die, int tag) {
      return tag != DW_TAG_inlined_subroutine && dwarf_haschildren(die.get()) > 0 &&
             !(tag == DW_TAG_subprogram && die.is_declaration());
    });
    function = code.functions.find(address);
  }
  return function ? *function : Die();
}

RangeIndex<Die>& DebugInfo::calls_inlined_in(const Die& caller) {
  auto [entry, is_new] = inlined_calls_.try_emplace(caller.key());
  if (is_new) {
    index_descendants(entry->second, caller, DW_TAG_inlined_subroutine,
                      [](const Die&, int tag) { return tag == DW_TAG_lexical_block; });
  }
  return entry->second;
}

std::vector<Die> DebugInfo::calls_at(uint64_t address) {
  Die unit = unit_at(address);
  Die function = unit ? function_at(unit, address) : Die();
  if (!function) return {};
  std::vector<Die> calls = {function};
  while (const Die* inlined = calls_inlined_in(calls.back()).find(address)) calls.push_back(*inlined);
  std::reverse(calls.begin(), calls.end());
  return calls;
}

std::vector<SourceLocation> DebugInfo::locate(uint64_t address) {
  Die unit = unit_at(address);
  if (!unit) return {};
  std::vector<SourceLocation> locations(1);
  if (Dwarf_Line* row = dwarf_getsrc_die(unit.get(), address)) {
    int line = 0;
    dwarf_lineno(row, &line);
    locations[0] = {"", source_path(unit, dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(line)};
  }
  for (const Die& call : calls_at(address)) {
    locations.back().function = function_name(call);
    if (call.tag() != DW_TAG_inlined_subroutine) break;
    locations.push_back(
        {"", call.file(DW_AT_call_file), static_cast<uint32_t>(call.number(DW_AT_call_line).value_or(0))});
  }
  return locations;
}

const std::string& DebugInfo::function_name(const Die& function) {
  auto [entry, is_new] = function_names_.try_emplace(function.declaration().key());
  std::string& name = entry->second;
  if (!is_new) return name;
  std::string_view linkage = function.linkage_name();
  if (!linkage.empty()) name = demangle(linkage);
  if (name != linkage) return name;
  // Not mangled: C, a label such as glibc's __GI_ names, or a function to which GCC gives no linkage name.
  bool is_c = function.language() == Language::kC;
  if (!function.name().empty()) name = is_c || !linkage.empty() ? function.name() : scopes_.qualified_name(function);
  return name;
}

const DefinitionIndex& DebugInfo::definitions() {
  if (!definitions_) {
    definitions_.emplace();
    for_each_unit(file_.dwarf(), [this](const Die& unit) {
      if (unit.tag() != DW_TAG_partial_unit) definitions_->add_unit(split_units_.entries_of(unit));
    });
  }
  return *definitions_;
}

bool DebugInfo::holds(const Die& die) const {
  Dwarf* dwarf = dwarf_cu_getdwarf(die.get()->cu);
  return dwarf == file_.dwarf() || split_units_.holds(dwarf) || (shared_file_ && dwarf == shared_file_->dwarf());
}

}  // namespace heapscope::symbols
