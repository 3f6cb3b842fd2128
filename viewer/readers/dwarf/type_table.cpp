#include "readers/dwarf/type_table.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "names/brackets.h"
#include "names/known_code.h"
#include "names/type_names.h"
#include "readers/dwarf/layout.h"
#include "symbols/debug_info.h"

namespace heapscope::readers::native {
namespace {

std::string_view language_name(Language language) {
  return language == Language::kC ? "C" : language == Language::kRust ? "Rust" : "C++";
}

bool is_library_scope(std::string_view name, Language language) {
  using names::Library;
  if (language != Language::kRust) return is_name_of(Library::kCpp, name);
  return is_name_of(Library::kRust, name) || is_name_of(Library::kRustSupport, name) || name.starts_with('&') ||
         name.starts_with('*');
}

// Abseil's inline namespace is named after its release, or after the distribution that built it.
std::string without_versioned_namespaces(symbols::Scopes& scopes, const Die& die, std::string name) {
  for (const Die& scope : scopes.around(die.declaration())) {
    if (scope.tag() == DW_TAG_namespace && scope.has_own(DW_AT_export_symbols))
      absl::StrReplaceAll({{fmt::format("::{}::", scope.name()), "::"}}, &name);
  }
  return name;
}

bool has_name(symbols::Scopes& scopes, const Member& member, std::string_view name) {
  if (name.find('<') == std::string_view::npos) return member.die.name() == name;
  return member.is_base && scopes.own_name(without_aliases(member.die.type())).starts_with(name);
}

// A key that is equal for every unit's entry of one type. For a standard library's type, the name is enough.
uint64_t layout_key(const NativeType& type) {
  if (!type.die.is_record() || type.size == 0 || !type.library_name.empty()) return 0;
  std::string layout = std::to_string(type.size);
  for (const Member& member : members_of(type.die)) {
    // Compilers differ in how they name the pointer to a vtable, and in where they put a bit field.
    if (is_vtable_pointer(member)) continue;
    layout += fmt::format(" {}:{}", member.die.name(), member.bit_size != 0 ? member.bit_size : member.offset);
  }
  return std::hash<std::string>()(layout) | 1;
}

}  // namespace

void TypeTable::add_module(symbols::ModuleFile& module) {
  if (std::find(modules_.begin(), modules_.end(), &module) == modules_.end()) modules_.push_back(&module);
}

Die TypeTable::definition_named(std::string_view qualified_name, const Die& near) {
  for (bool wants_home : {true, false}) {
    for (symbols::ModuleFile* module : modules_) {
      symbols::DebugInfo* info = module->debug_info();
      if (!info || (near && info->holds(near)) != wants_home) continue;
      if (Die found = info->definitions().type_named(qualified_name)) return found;
    }
  }
  return {};
}

NativeType* TypeTable::named(std::string_view qualified_name, const Die& near) {
  Die found = definition_named(qualified_name, near);
  return found ? &of(found) : nullptr;
}

NativeType* TypeTable::class_of(const Die& function) {
  Die parent = scopes_.parent(function);
  return parent.is_record() ? &of(parent) : nullptr;
}

NativeType& TypeTable::of(const Die& type) {
  if (auto known = type_of_entry_.find(type.key()); known != type_of_entry_.end()) return *known->second;
  Die plain = without_aliases(type);
  if (plain.key() == type.key()) return add(plain);
  NativeType& found = of(plain);
  // typedef struct { ... } name;
  if (found.name.empty() && plain.is_record() && plain.name().empty() && !found.is_closure) {
    Die alias = type;
    while (alias && alias.key() != plain.key() && alias.tag() != DW_TAG_typedef) alias = alias.type();
    if (alias.tag() == DW_TAG_typedef) found.name = names::tidy_cpp_name(scopes_.qualified_name(alias));
  }
  type_of_entry_[type.key()] = &found;
  return found;
}

NativeType& TypeTable::add(const Die& die) {
  NativeType& type = types_.emplace_back(NativeType{.die = die, .language = die.language()});
  type_of_entry_[die.key()] = &type;
  type.size = is_pointer(die) ? kWordSize : die.number(DW_AT_byte_size).value_or(0);
  if (die.tag() == DW_TAG_array_type) type.size = element_count(die) * of(die.type()).size;
  if (die.tag() == DW_TAG_ptr_to_member_type)
    type.size = (die.type().tag() == DW_TAG_subroutine_type ? 2 : 1) * kWordSize;
  if (!die.is_record()) return type;

  std::string qualified = type.language == Language::kC ? std::string(die.name()) : scopes_.qualified_name(die);
  type.is_closure = is_closure(die);
  if (is_library_scope(qualified, type.language) && !type.is_closure)
    type.library_name = names::without_arguments(qualified);
  if (type.language == Language::kCpp && !type.is_closure && is_in_cpp_library(qualified)) {
    std::string bare = without_versioned_namespaces(scopes_, die, names::without_arguments(qualified));
    type.row = find_library_type(bare);
    if (type.row) type.library_name = std::move(bare);
  }
  if (die.is_declaration()) {
    // Clang leaves std::string to the library's debug information, and its layout is fixed.
    if (type.library_name == "std::basic_string" && names::first_argument(qualified) == "char") {
      if (qualified.starts_with("std::__cxx11::")) type.size = 4 * kWordSize;
      if (qualified.starts_with("std::__1::")) type.size = 3 * kWordSize;
      type.alignment = kWordSize;
      return type;
    }
    Die definition = die.name().empty() ? Die() : definition_named(qualified, die);
    if (!definition.is_record()) return type;
    NativeType& defined = of(definition);
    type_of_entry_[die.key()] = &defined;
    return defined;
  }

  for (const Member& member : members_of(die)) {
    type.has_vtable |=
        is_vtable_pointer(member) || member.vtable_slot || (member.is_base && of(member.die.type()).has_vtable);
    Die member_type = without_aliases(member.die.type());
    type.has_flexible_end =
        type.language != Language::kRust && member_type.tag() == DW_TAG_array_type && element_count(member_type) <= 1;
  }
  return type;
}

const std::string& TypeTable::name(NativeType& type) {
  if (type.name.empty()) type.name = spell(type.die);
  return type.name;
}

uint64_t TypeTable::alignment(NativeType& type) {
  constexpr uint64_t kWidestNumber = 16;
  if (type.alignment != 0) return type.alignment;
  type.alignment = 1;
  if (std::optional<uint64_t> declared = type.die.number(DW_AT_alignment)) {
    type.alignment = std::max<uint64_t>(*declared, 1);
  } else if (type.die.tag() == DW_TAG_array_type) {
    type.alignment =
        type.die.has_own(DW_AT_GNU_vector) ? std::max<uint64_t>(type.size, 1) : alignment(of(type.die.type()));
  } else if (!type.die.is_record()) {
    bool is_pair =
        type.die.number(DW_AT_encoding) == DW_ATE_complex_float || type.die.tag() == DW_TAG_ptr_to_member_type;
    type.alignment =
        std::clamp<uint64_t>(is_pair && type.size > kWordSize ? type.size / 2 : type.size, 1, kWidestNumber);
  } else {
    uint64_t widest = type.has_vtable || type.die.is_declaration() ? kWordSize : 1;
    bool is_packed = false;
    for (const Member& member : members_of(type.die)) {
      uint64_t needed = std::max(member.die.number(DW_AT_alignment).value_or(1), alignment(of(member.die.type())));
      is_packed |= member.bit_size == 0 && member.offset % needed != 0;
      widest = std::max(widest, needed);
    }
    type.alignment = is_packed || type.size % widest != 0 ? 1 : widest;
  }
  return type.alignment;
}

const Shape* TypeTable::shape(NativeType& type) {
  if (type.shape) return type.shape->get();
  type.shape.emplace();  // a type that contains itself, in a damaged file, finds this
  ShapePointer made;
  if (type.language == Language::kRust) {
    made = make_rust_pointer_shape(*this, type);
    if (!made) made = make_rust_container_shape(*this, type);
  } else if (type.language == Language::kCpp) {
    made = make_cpp_shape(*this, type);
  }
  type.has_library_shape = made != nullptr;
  type.shape = made ? std::move(made) : make_general_shape(*this, type);
  return type.shape->get();
}

const Shape* TypeTable::member_shape(const NativeType& record, const Member& member) {
  if (is_vtable_pointer(member)) return nullptr;
  NativeType& type = of(member.die.type());
  if (!record.row || !is_pointer(type.die) || std::ranges::count(record.row->owning_members, member.die.name()) == 0)
    return shape(type);
  if (!type.owning_shape) type.owning_shape = make_owning_pointer_shape(type.die);
  return type.owning_shape.get();
}

std::optional<Found> TypeTable::find_member(const Die& type, std::initializer_list<std::string_view> names) {
  constexpr size_t kLongestSearch = 1000;
  std::vector<Found> queue = {{0, type}};
  for (size_t next = 0; next < std::min(queue.size(), kLongestSearch); ++next) {
    const Found holder = queue[next];
    const NativeType& record = of(holder.type);
    if (!record.die.is_record()) continue;
    for (const Member& member : members_of(record.die)) {
      Found found{holder.offset + member.offset, member.die.type()};
      if (std::any_of(names.begin(), names.end(),
                      [&](std::string_view name) { return has_name(scopes_, member, name); })) {
        return found;
      }
      queue.push_back(found);
    }
    if (record.language != Language::kRust) continue;
    for (const auto& variant : variants_of(record.die).value_or(Variants{}).variants) {
      queue.push_back({holder.offset, variant.member.type()});
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> TypeTable::offset_of(const Die& type, std::initializer_list<std::string_view> names) {
  const std::optional<Found> member = find_member(type, names);
  return member ? std::optional(member->offset) : std::nullopt;
}

trace::TypeId TypeTable::id_without_layout(Language language, std::string_view name, trace::TypeRole role) {
  trace::TypeId id = catalog_.intern_type(language_name(language), name);
  if (catalog_.types[id].kind.empty()) {
    trace::Type& entry = catalog_.edit_type(id);
    entry.kind = role == trace::TypeRole::kObject ? "class" : "storage";
    entry.role = role;
    entry.weaken_advice = weaken_advice(language, false);
    entry.is_library = names::owner_of_function(name) != names::CodeOwner::kProgram;
  }
  return id;
}

trace::TypeId TypeTable::id(NativeType& type) {
  if (type.id != 0) return type.id;
  id_without_layout(type.language, name(type));
  type.id = catalog_.intern_type(language_name(type.language), name(type), layout_key(type));
  if (type.size != 0 && !catalog_.types[type.id].has_layout) describe_layout(*this, type, catalog_.edit_type(type.id));
  return type.id;
}

trace::TypeId TypeTable::array_id(NativeType& element) {
  if (element.array_id == 0) {
    id(element);  // so that its layout can be asked for
    std::string array = element.language == Language::kRust ? "[" + name(element) + "]" : name(element) + "[]";
    element.array_id = id_without_layout(element.language, array, trace::TypeRole::kStorage);
  }
  return element.array_id;
}

trace::TypeId TypeTable::storage_id(Language language, std::string_view container) {
  return id_without_layout(language, fmt::format("{} storage", container), trace::TypeRole::kStorage);
}

void TypeTable::set_header_size(trace::TypeId type, uint64_t size) {
  if (type != 0 && catalog_.types[type].header_size < size) catalog_.edit_type(type).header_size = size;
}

}  // namespace heapscope::readers::native
