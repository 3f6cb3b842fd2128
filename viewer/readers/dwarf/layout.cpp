#include "readers/dwarf/layout.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "names/known_code.h"
#include "readers/dwarf/coroutine_frames.h"

namespace heapscope::readers::native {
namespace {

bool is_declared_by_library(const Die& die) {
  return names::owner_of_source(die.file(DW_AT_decl_file)) != names::CodeOwner::kProgram;
}

// Whether the program declared the type, or one that lies inside it, as Node does in RefCell<Node>.
bool has_program_part(TypeTable& types, NativeType& type, int depth = 0) {
  constexpr int kDeepestWrapper = 6;
  if (!type.die.is_record() || depth > kDeepestWrapper) return false;
  if (type.library_name.empty() && !is_declared_by_library(type.die)) return true;
  const auto is_programs = [&](const Die& member) {
    return has_program_part(types, types.of(member.type()), depth + 1);
  };
  const std::vector<Member> members = members_of(type.die);
  const auto variants = variants_of(type.die).value_or(Variants{}).variants;
  return std::any_of(members.begin(), members.end(), [&](const Member& one) { return is_programs(one.die); }) ||
         std::any_of(variants.begin(), variants.end(), [&](const auto& one) { return is_programs(one.member); });
}

// The weak counterpart of a counted pointer, or of the first one that lies in a container or a struct.
std::string_view weak_form_of(TypeTable& types, NativeType& type, int depth = 0) {
  constexpr int kDeepestPointer = 3;
  const Shape* shape = types.shape(type);
  if (!shape) return "";
  if (!shape->weak_form().empty() || depth == kDeepestPointer || !type.die.is_record()) return shape->weak_form();
  if (type.library_name.ends_with("_ptr")) return "";  // what it leads to is no part of it
  std::vector<Die> parts;
  if (type.row) parts = type_arguments(type.die);
  for (const Member& member : type.library_name.empty() ? members_of(type.die) : std::vector<Member>())
    parts.push_back(member.die.type());
  for (const Die& part : parts) {
    if (std::string_view form = weak_form_of(types, types.of(part), depth + 1); !form.empty()) return form;
  }
  return "";
}

class FieldList {
 public:
  FieldList(TypeTable& types, trace::Type& entry)
      : types_(types), fields_(entry.fields), is_closure_(entry.role == trace::TypeRole::kClosure) {}

  void add_members(NativeType& record, uint64_t offset, const std::string& declared_in,
                   const std::string& prefix = "") {
    if (std::find(open_.begin(), open_.end(), &record) != open_.end()) return;  // its own base, in a damaged file
    open_.push_back(&record);
    for (const Member& member : members_of(record.die)) {
      NativeType& type = types_.of(member.die.type());
      if (member.vtable_slot) {
        auto same = [&](NativeType* one) { return types_.name(*one) == types_.name(type); };
        if (std::none_of(virtual_bases_.begin(), virtual_bases_.end(), same)) virtual_bases_.push_back(&type);
      } else if (member.is_base) {
        add_members(type, offset + member.offset, types_.name(type));
      } else {
        std::string_view name = record.is_closure ? capture_name(member.die) : member.die.name();
        if (record.is_coroutine_frame) name = frame_variable_name(member.die);
        if (is_vtable_pointer(member)) name = "(vtable)";
        if (record.language == Language::kRust && name.starts_with("__")) name.remove_prefix(2);
        add(member, offset, prefix + std::string(name.empty() ? "(unnamed)" : name), declared_in);
      }
    }
    open_.pop_back();
  }

  void add(const Member& member, uint64_t offset, std::string name, const std::string& declared_in) {
    NativeType& type = types_.of(member.die.type());
    const Shape* shape = is_vtable_pointer(member) ? nullptr : types_.shape(type);
    fields_.push_back({.name = std::move(name),
                       .type = is_vtable_pointer(member) ? "void*" : types_.spell(member.die.type()),
                       .offset = offset + member.offset,
                       .size = member.bit_size ? (member.bit_offset + member.bit_size + 7) / 8 : type.size,
                       .strength = shape ? shape->strength() : Strength::kNone,
                       .declared_in = declared_in,
                       .file = member.die.file(DW_AT_decl_file),
                       .line = static_cast<uint32_t>(member.die.number(DW_AT_decl_line).value_or(0)),
                       .is_library = !declared_in.empty() && is_declared_by_library(member.die)});
    if (const std::string_view form = type.language == Language::kCpp ? weak_form_of(types_, type) : ""; !form.empty())
      fields_.back().weaken_advice = (is_closure_ ? "capture " : "make it ") + std::string(form);
  }

  // Debug information leaves their offsets to the vtable. The ABI puts each after all that came before; if that does
  // not give the class's size, they are left out.
  void add_virtual_bases(NativeType& type) {
    size_t count_before = fields_.size();
    for (size_t index = 0; index < virtual_bases_.size(); ++index) {
      NativeType& base = *virtual_bases_[index];
      bool shares_vtable_pointer = base.has_vtable && base.size == kWordSize;
      if (!shares_vtable_pointer) add_members(base, round_up(end(), types_.alignment(base)), types_.name(base));
    }
    if (round_up(end(), types_.alignment(type)) != type.size) fields_.resize(count_before);
  }

 private:
  uint64_t end() const {
    uint64_t end = 0;
    for (const trace::Field& field : fields_) end = std::max(end, field.offset + field.size);
    return end;
  }

  TypeTable& types_;
  std::vector<trace::Field>& fields_;
  bool is_closure_;
  std::vector<NativeType*> virtual_bases_;
  std::vector<const NativeType*> open_;
};

std::string_view kind_of(const NativeType& type) {
  if (type.is_closure) return "closure";
  if (type.is_coroutine_frame) return "coroutine";
  switch (type.die.tag()) {
    case DW_TAG_class_type:
      return "class";
    case DW_TAG_structure_type:
      return variants_of(type.die) ? "enum" : "struct";
    case DW_TAG_union_type:
      return "union";
    case DW_TAG_enumeration_type:
      return "enum";
    case DW_TAG_array_type:
      return "array";
    default:
      return is_pointer(type.die) ? "pointer" : "number";
  }
}

}  // namespace

std::string_view weaken_advice(Language language, bool is_capture) {
  if (language == Language::kRust) return is_capture ? "capture a Weak" : "make it a Weak";
  if (language == Language::kCpp) return is_capture ? "capture a std::weak_ptr" : "make it a std::weak_ptr";
  return "";
}

// rustc gives {closure_env#0} no line, but its neighbour {closure#0} has one.
Die closure_source(symbols::Scopes& scopes, const Die& closure) {
  if (closure.has_own(DW_AT_decl_line)) return closure;
  if (std::optional<Variants> states = variants_of(closure); states && !states->variants.empty()) {
    return states->variants.front().member;
  }
  std::string_view name = closure.name();
  std::string body = absl::StrReplaceAll(std::string(name.substr(0, name.find('<'))), {{"_env#", "#"}});
  for (const Die& neighbour : scopes.parent(closure).children()) {
    if (!body.empty() && neighbour.tag() == DW_TAG_subprogram && neighbour.name().starts_with(body)) return neighbour;
  }
  return closure.children().first;
}

void describe_layout(TypeTable& types, NativeType& type, trace::Type& entry) {
  Die source = type.is_closure ? closure_source(types.scopes(), type.die) : type.die;
  entry.kind = kind_of(type);
  bool is_bound_call = type.library_name == "std::_Bind" || type.library_name == "std::__bind";
  if (type.row && type.row->is_internal) entry.role = trace::TypeRole::kInternal;
  const bool is_code = type.is_closure || type.is_coroutine_frame;
  if (is_code || is_bound_call) entry.role = trace::TypeRole::kClosure;
  entry.weaken_advice = type.is_coroutine_frame ? "hold a std::weak_ptr"
                                                : weaken_advice(type.language, entry.role == trace::TypeRole::kClosure);
  entry.is_library = is_code ? is_declared_by_library(source) : !is_bound_call && !has_program_part(types, type);
  entry.file = source.file(DW_AT_decl_file);
  entry.line = static_cast<uint32_t>(source.number(DW_AT_decl_line).value_or(0));
  entry.has_layout = true;
  entry.size = entry.stride = type.size;
  entry.alignment = types.alignment(type);
  if (!type.die.is_record()) return;

  FieldList list(types, entry);
  list.add_members(type, 0, "");
  list.add_virtual_bases(type);
  if (std::optional<Variants> choice = variants_of(type.die)) {
    if (choice->tag) list.add(*choice->tag, 0, "(tag)", "");
    for (const auto& variant : choice->variants) {
      NativeType& fields = types.of(variant.member.type());
      list.add_members(fields, 0, "", std::string(type.is_closure ? fields.die.name() : variant.member.name()) + ".");
    }
  }
  std::stable_sort(entry.fields.begin(), entry.fields.end(),
                   [](const trace::Field& a, const trace::Field& b) { return a.offset < b.offset; });
}

}  // namespace heapscope::readers::native
