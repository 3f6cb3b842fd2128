#include "symbols/definition_index.h"

#include <absl/hash/hash.h>

#include <cstring>
#include <vector>

#include "names/brackets.h"
#include "names/known_code.h"

namespace heapscope::symbols {
namespace {

uint64_t hash_in_scope(uint64_t scope, std::string_view name) { return absl::HashOf(scope, name); }

// Looks at the first operation itself, because libdw keeps every expression that it decodes.
std::optional<uint64_t> static_address(const Die& variable) {
  Dwarf_Attribute location;
  Dwarf_Block block;
  if (!variable.has_own(DW_AT_location) ||
      dwarf_formblock(dwarf_attr(variable.get(), DW_AT_location, &location), &block) != 0 || block.length == 0) {
    return std::nullopt;
  }
  uint64_t address = 0;
  if (block.data[0] == DW_OP_addr && block.length == 1 + sizeof address) {
    std::memcpy(&address, block.data + 1, sizeof address);
    return address;
  }
  if (block.data[0] != DW_OP_addrx && block.data[0] != DW_OP_GNU_addr_index) return std::nullopt;
  std::span<const Dwarf_Op> operations = variable.expression(DW_AT_location);
  Dwarf_Attribute indexed;
  if (operations.size() != 1 || dwarf_getlocation_attr(&location, operations.data(), &indexed) != 0 ||
      dwarf_formaddr(&indexed, &address) != 0) {
    return std::nullopt;
  }
  return address;
}

}  // namespace

bool DefinitionIndex::add(const Die& die, Scope& scope, bool is_c) {
  switch (die.tag()) {
    case DW_TAG_variable:
      if (std::optional<uint64_t> address = static_address(die)) variables_.try_emplace(*address, die);
      return false;
    case DW_TAG_subprogram:
      scope.is_function = true;
      return !die.is_declaration();
    case DW_TAG_imported_unit:
      pending_units_.push_back(die.reference(DW_AT_import));
      return false;
    case DW_TAG_lexical_block:
      return true;
    case DW_TAG_namespace: {
      std::string_view name = die.name();
      scope.is_library |= scope.name_hash == 0 && names::is_name_of(names::Library::kCpp, std::string(name) + "::");
      scope.name_hash = hash_in_scope(scope.name_hash, name.empty() ? "(anonymous namespace)" : name);
      return true;
    }
    case DW_TAG_typedef:
      if (is_c && !scope.is_function) types_.try_emplace(hash_in_scope(0, die.name()), die);
      return false;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: {
      if (scope.is_function) return true;
      auto declared =
          die.has_own(DW_AT_specification) ? declared_as_.find(die.declaration().key()) : declared_as_.end();
      scope.name_hash =
          declared != declared_as_.end() ? declared->second : hash_in_scope(scope.name_hash, scopes_.own_name(die));
      if (die.is_declaration()) {
        declared_as_.emplace(die.key(), scope.name_hash);
        return true;
      }
      auto [entry, is_new] = types_.try_emplace(scope.name_hash, die);
      if (!is_new && !entry->second.is_record()) entry->second = die;
      // A program's class may gain a nested one in any unit; the library's are the same in all.
      return is_new || !scope.is_library;
    }
    default:
      return false;
  }
}

void DefinitionIndex::add_unit(const Die& unit) {
  for (pending_units_.push_back(unit); !pending_units_.empty();) {
    const Die next = pending_units_.back();
    pending_units_.pop_back();
    if (added_units_.insert(next.key()).second) add_entries(next);
  }
}

void DefinitionIndex::add_entries(const Die& unit) {
  Language language = unit.language();
  if (language == Language::kOther) return;
  declared_as_.clear();
  std::vector<Scope> scopes(1);
  for (Die die = unit.children().first; die;) {
    Scope inner = scopes.back();
    Die child = add(die, inner, language == Language::kC) ? die.children().first : Die();
    if (child) {
      scopes.push_back(inner);
      die = child;
      continue;
    }
    // After a last child libdw gives the place of the zero that ends the list. Going on from there, and not from the
    // parent, reads each entry once.
    Dwarf_Die next{.cu = die.get()->cu};
    int result = dwarf_siblingof(die.get(), &next);
    if (result < 0 || !next.addr) return;
    for (auto* byte = static_cast<char*>(next.addr); result > 0 && *byte == 0; next.addr = ++byte) {
      scopes.pop_back();
      if (scopes.empty()) return;
    }
    die = Die(next, language);
  }
}

Die DefinitionIndex::type_named(std::string_view qualified_name) const {
  uint64_t hash = 0;
  for (std::string_view scope : names::split_scopes(qualified_name)) hash = hash_in_scope(hash, scope);
  auto found = types_.find(hash);
  return found == types_.end() ? Die() : found->second;
}

std::vector<Die> DefinitionIndex::types_starting_with(std::initializer_list<std::string_view> starts) const {
  std::vector<Die> found;
  for (const auto& [hash, type] : types_) {
    const std::string_view name = type.name();
    if (std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); }))
      found.push_back(type);
  }
  std::ranges::sort(found, {}, &Die::key);
  return found;
}

Die DefinitionIndex::variable_at(uint64_t address) const {
  auto found = variables_.find(address);
  return found == variables_.end() ? Die() : found->second;
}

}  // namespace heapscope::symbols
