#include "readers/dwarf/dwarf_types.h"

namespace heapscope::readers::native {
namespace {

// Compilers write: dup, deref, CONSTANT, minus, deref, plus.
std::optional<uint64_t> virtual_base_slot(const Die& base) {
  std::span<const Dwarf_Op> steps = base.expression(DW_AT_data_member_location);
  if (steps.size() != 6 || steps[3].atom != DW_OP_minus) return std::nullopt;
  bool is_literal = steps[2].atom >= DW_OP_lit0 && steps[2].atom <= DW_OP_lit31;
  return is_literal ? steps[2].atom - DW_OP_lit0 : steps[2].number;
}

Member member_from(const Die& die) {
  Member member{.die = die, .is_base = die.tag() == DW_TAG_inheritance};
  if (std::optional<uint64_t> offset = die.number(DW_AT_data_member_location)) {
    member.offset = *offset;
  } else if (std::span<const Dwarf_Op> steps = die.expression(DW_AT_data_member_location); steps.size() == 1) {
    member.offset = steps[0].number;
  } else if (member.is_base) {
    member.vtable_slot = virtual_base_slot(die);
  }
  if (!die.has_own(DW_AT_bit_size)) return member;

  member.bit_size = die.number(DW_AT_bit_size).value_or(0);
  uint64_t first_bit = die.number(DW_AT_data_bit_offset).value_or(member.offset * 8);
  if (std::optional<uint64_t> from_top = die.number(DW_AT_bit_offset)) {  // before DWARF 5
    first_bit += die.number(DW_AT_byte_size).value_or(0) * 8 - *from_top - member.bit_size;
  }
  member.offset = first_bit / 8;
  member.bit_offset = first_bit % 8;
  return member;
}

template <typename Visitor>
void for_each_type_parameter(const Die& die, Visitor visit) {
  for (const Die& holder : {die, die.reference(DW_AT_abstract_origin), die.declaration()}) {
    bool has_any = false;
    for (const Die& child : holder.children()) {
      if (child.tag() != DW_TAG_template_type_parameter) continue;
      visit(child);
      has_any = true;
    }
    if (has_any) return;
  }
}

bool is_written_method(const Die& die) {
  return die.tag() == DW_TAG_subprogram && !die.has_own(DW_AT_artificial) && !die.has_own(DW_AT_deleted) &&
         die.number(DW_AT_defaulted).value_or(DW_DEFAULTED_no) == DW_DEFAULTED_no;
}

}  // namespace

Die without_aliases(Die type) {
  constexpr int kLongestChain = 64;  // ends a loop in a damaged file
  for (int step = 0; step < kLongestChain; ++step) {
    switch (type.tag()) {
      case DW_TAG_typedef:
      case DW_TAG_const_type:
      case DW_TAG_volatile_type:
      case DW_TAG_restrict_type:
      case DW_TAG_atomic_type:
        type = type.type();
        break;
      default:
        if (!type.has_own(DW_AT_signature)) return type;
        type = type.reference(DW_AT_signature);
    }
  }
  return {};
}

bool is_pointer(const Die& type) {
  int tag = without_aliases(type).tag();
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool is_function_pointer(const Die& type) { return without_aliases(pointee_of(type)).tag() == DW_TAG_subroutine_type; }

Die pointee_of(const Die& pointer) { return is_pointer(pointer) ? without_aliases(pointer).type() : Die(); }

uint64_t element_count(const Die& array) {
  uint64_t count = 1;
  for (const Die& range : array.children()) {
    if (range.tag() != DW_TAG_subrange_type) continue;
    std::optional<uint64_t> last = range.number(DW_AT_upper_bound);
    count *= last ? *last + 1 : range.number(DW_AT_count).value_or(0);
  }
  return count;
}

std::vector<Die> type_arguments(const Die& die) {
  std::vector<Die> arguments;
  for_each_type_parameter(die, [&](const Die& parameter) { arguments.push_back(parameter.type()); });
  return arguments;
}

Die first_type_argument(const Die& die) {
  std::vector<Die> arguments = type_arguments(die);
  return arguments.empty() ? Die() : arguments.front();
}

Die type_argument(const Die& die, std::string_view parameter) {
  Die argument;
  for_each_type_parameter(die, [&](const Die& one) {
    if (one.name() == parameter) argument = one.type();
  });
  return argument;
}

std::vector<Die> parameter_types(const Die& function) {
  std::vector<Die> types;
  for (const Die& child : function.children()) {
    if (child.tag() == DW_TAG_formal_parameter && !child.has_own(DW_AT_artificial)) types.push_back(child.type());
  }
  return types;
}

std::vector<Member> members_of(const Die& record) {
  std::vector<Member> members;
  for (const Die& child : record.children()) {
    int tag = child.tag();
    if (tag == DW_TAG_inheritance || (tag == DW_TAG_member && !child.is_declaration())) {
      members.push_back(member_from(child));
    }
  }
  return members;
}

bool is_vtable_pointer(const Member& member) { return member.die.name().starts_with("_vptr"); }

Die method_named(const Die& record, std::string_view name) {
  for (const Die& child : record.children()) {
    if (child.tag() == DW_TAG_subprogram && child.name() == name) return child;
  }
  return {};
}

bool has_own_destructor(const Die& record) {
  for (const Die& child : record.children()) {
    if (child.name().starts_with('~')) return is_written_method(child);
  }
  return false;
}

bool has_own_copy_constructor(const Die& record) {
  const std::string_view name = record.name().substr(0, record.name().find('<'));
  for (const Die& child : record.children()) {
    if (child.name() != name || !is_written_method(child)) continue;
    const uint64_t usual_access = record.tag() == DW_TAG_class_type ? DW_ACCESS_private : DW_ACCESS_public;
    if (child.number(DW_AT_accessibility).value_or(usual_access) == DW_ACCESS_private) continue;
    const std::vector<Die> parameters = parameter_types(child);
    if (parameters.size() == 1 && without_aliases(parameters[0]).tag() == DW_TAG_reference_type &&
        without_aliases(pointee_of(parameters[0])).name() == record.name()) {
      return true;
    }
  }
  return false;
}

std::optional<Variants> variants_of(const Die& record) {
  for (const Die& part : record.children()) {
    if (part.tag() != DW_TAG_variant_part) continue;
    Variants found;
    if (Die tag = part.reference(DW_AT_discr)) found.tag = member_from(tag);
    for (const Die& variant : part.children()) {
      if (variant.tag() != DW_TAG_variant) continue;
      found.variants.push_back({variant.number(DW_AT_discr_value), variant.children().first});
    }
    return found;
  }
  return std::nullopt;
}

bool is_closure(const Die& type) {
  if (!type.is_record()) return false;
  std::string_view name = type.name();
  if (!name.empty()) return name.starts_with("{closure_env#") || name.starts_with("{async_");
  if (type.tag() == DW_TAG_class_type) return true;  // Clang's; a program hardly has another class without a name
  for (const Die& child : type.children()) {
    if (child.name().starts_with("operator()") || child.name().ends_with("<lambda>")) return true;
  }
  return false;
}

std::string_view capture_name(const Die& member) {
  std::string_view name = member.name();
  for (std::string_view prefix : {"_ref__", "__"}) {  // rustc's and GCC's
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

}  // namespace heapscope::readers::native
