#include "symbols/die.h"

#include <filesystem>

namespace heapscope::symbols {
namespace {

constexpr int kLongestChain = 8;  // of origins and declarations; ends a loop in a damaged file

// libdw looks for the target of DWARF 5's reference to a shared file in the module's own. GNU's older form of that
// reference is encoded alike, and is followed rightly.
Dwarf_Die* follow(Dwarf_Attribute* reference, Dwarf_Die& target) {
  if (reference && reference->form == DW_FORM_ref_sup4) reference->form = DW_FORM_GNU_ref_alt;
  return dwarf_formref_die(reference, &target);
}

}  // namespace

Dwarf_Attribute* Die::find(unsigned attribute, Dwarf_Attribute& storage) const {
  Dwarf_Die origin;
  Dwarf_Die* die = *this ? &die_ : nullptr;
  for (int step = 0; die && step < kLongestChain; ++step) {
    if (dwarf_attr(die, attribute, &storage)) return &storage;
    // A split unit has some attributes in its skeleton.
    if (dwarf_tag(die) == DW_TAG_compile_unit) return dwarf_attr_integrate(die, attribute, &storage);
    if (!dwarf_attr(die, DW_AT_abstract_origin, &storage) && !dwarf_attr(die, DW_AT_specification, &storage)) break;
    die = follow(&storage, origin);
  }
  return nullptr;
}

std::string_view Die::linkage_name() const {
  std::string_view name = text(DW_AT_linkage_name);
  return name.empty() ? text(DW_AT_MIPS_linkage_name) : name;
}

bool Die::is_record() const {
  int kind = tag();
  return kind == DW_TAG_structure_type || kind == DW_TAG_class_type || kind == DW_TAG_union_type;
}

std::string_view Die::text(unsigned attribute) const {
  Dwarf_Attribute storage;
  const char* value = dwarf_formstring(find(attribute, storage));
  return value ? value : "";
}

std::optional<uint64_t> Die::number(unsigned attribute) const {
  Dwarf_Attribute storage;
  Dwarf_Word value = 0;
  return dwarf_formudata(find(attribute, storage), &value) == 0 ? std::optional(value) : std::nullopt;
}

Die Die::reference(unsigned attribute) const {
  Dwarf_Attribute storage;
  Dwarf_Die target;
  if (!follow(find(attribute, storage), target)) return {};
  return Die(target, target.cu == die_.cu ? reached_from_ : language());
}

std::span<const Dwarf_Op> Die::expression(unsigned attribute) const {
  Dwarf_Attribute storage;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (!find(attribute, storage) || dwarf_getlocation(&storage, &operations, &count) != 0) return {};
  return {operations, count};
}

std::string Die::file(unsigned attribute) const {
  Dwarf_Attribute storage;
  Dwarf_Word index = 0;
  Dwarf_Die holder;  // the unit of the attribute, which need not be this entry's
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(find(attribute, storage), &index) != 0 ||
      !dwarf_cu_die(storage.cu, &holder, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ||
      dwarf_getsrcfiles(&holder, &files, nullptr) != 0) {
    return {};
  }
  return source_path(Die(holder), dwarf_filesrc(files, index, nullptr, nullptr));
}

Die Die::declaration() const {
  Die die = *this;
  for (int step = 0; step < kLongestChain; ++step) {
    unsigned link = die.has_own(DW_AT_abstract_origin) ? DW_AT_abstract_origin : DW_AT_specification;
    Die next = die.has_own(link) ? die.reference(link) : Die();
    if (!next) break;
    die = next;
  }
  return die;
}

Die Die::unit() const {
  Dwarf_Die unit;
  return *this && dwarf_diecu(&die_, &unit, nullptr, nullptr) ? Die(unit, reached_from_) : Die();
}

Language Die::language() const {
  constexpr uint64_t kCpp17 = 0x2a, kCpp20 = 0x2b, kC17 = 0x2c;  // older headers lack them
  const std::optional<uint64_t> named = unit().number(DW_AT_language);
  if (!named) return reached_from_;
  switch (*named) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case kC17:
    case DW_LANG_ObjC:
      return Language::kC;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case kCpp17:
    case kCpp20:
    case DW_LANG_ObjC_plus_plus:
      return Language::kCpp;
    case DW_LANG_Rust:
      return Language::kRust;
    default:
      return Language::kOther;
  }
}

Die::Children Die::children() const {
  Dwarf_Die child;
  return {*this && dwarf_child(&die_, &child) == 0 ? Die(child, reached_from_) : Die()};
}

std::string source_path(const Die& unit, const char* file) {
  if (!file) return {};
  std::string path = file;
  std::string_view directory = unit.text(DW_AT_comp_dir);
  if (!path.starts_with('/') && directory.starts_with('/')) path = std::string(directory) + '/' + path;
  if (path.find("./") == std::string::npos) return path;
  return std::filesystem::path(path).lexically_normal();
}

}  // namespace heapscope::symbols
