#include "symbols/template_arguments.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <vector>

#include "symbols/scopes.h"

namespace heapscope::symbols {
namespace {

bool is_template_parameter(const Die& die) {
  const int tag = die.tag();
  return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
         tag == DW_TAG_GNU_template_template_param || tag == DW_TAG_GNU_template_parameter_pack;
}

bool is_spelled_after_its_target(const Die& type) {
  const int tag = type.tag();
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
         tag == DW_TAG_ptr_to_member_type;
}

class ArgumentSpeller {
 public:
  explicit ArgumentSpeller(Scopes& scopes) : scopes_(scopes) {}

  void add_arguments(const Die& holder, std::vector<std::string>& arguments) {
    for (const Die& child : holder.children()) {
      const int tag = child.tag();
      if (tag == DW_TAG_template_type_parameter) arguments.push_back(type_name(child.type(), ""));
      if (tag == DW_TAG_template_value_parameter) arguments.push_back(value(child));
      if (tag == DW_TAG_GNU_template_template_param) arguments.emplace_back(child.text(DW_AT_GNU_template_name));
      if (tag == DW_TAG_GNU_template_parameter_pack) add_arguments(child, arguments);
    }
  }

 private:
  // `declarator` is what the types around this one have made so far, such as "(*)[3]".
  std::string type_name(const Die& type, const std::string& declarator) {
    if (steps_left_-- <= 0) return "?";
    const auto pointer = [&](const std::string& sign) {
      const bool binds_tighter = type.type().tag() == DW_TAG_array_type || type.type().tag() == DW_TAG_subroutine_type;
      return type_name(type.type(), binds_tighter ? '(' + sign + declarator + ')' : sign + declarator);
    };
    switch (type.tag()) {
      case DW_TAG_pointer_type:
        return pointer("*");
      case DW_TAG_reference_type:
        return pointer("&");
      case DW_TAG_rvalue_reference_type:
        return pointer("&&");
      case DW_TAG_ptr_to_member_type:
        return pointer(type_name(type.reference(DW_AT_containing_type), "") + "::*");
      case DW_TAG_const_type:
        return qualified("const", type.type(), declarator);
      case DW_TAG_volatile_type:
        return qualified("volatile", type.type(), declarator);
      case DW_TAG_array_type:
        return type_name(type.type(), declarator + bounds(type));
      case DW_TAG_subroutine_type:
        return type_name(type.type(), declarator + parameters(type));
      default:
        if (type.has_own(DW_AT_signature)) return type_name(type.reference(DW_AT_signature), declarator);
        const std::string name = type ? scopes_.qualified_name(type) : "void";
        return name + (declarator.empty() || declarator.starts_with('[') ? "" : " ") + declarator;
    }
  }

  std::string qualified(const std::string& qualifier, const Die& type, const std::string& declarator) {
    if (!is_spelled_after_its_target(type)) return qualifier + ' ' + type_name(type, declarator);
    return type_name(type, declarator.empty() ? qualifier : qualifier + ' ' + declarator);
  }

  static std::string bounds(const Die& array) {
    std::string text;
    for (const Die& range : array.children()) {
      const std::optional<uint64_t> count = range.number(DW_AT_count);
      text += count ? fmt::format("[{}]", *count) : "[]";
    }
    return text;
  }

  std::string parameters(const Die& function) {
    std::vector<std::string> names;
    for (const Die& child : function.children()) {
      if (child.has_own(DW_AT_artificial)) continue;
      names.push_back(child.tag() == DW_TAG_unspecified_parameters ? "..." : type_name(child.type(), ""));
    }
    return '(' + absl::StrJoin(names, ", ") + ')';
  }

  std::string value(const Die& parameter) {
    static constexpr std::pair<std::string_view, std::string_view> kSuffixes[] = {
        {"int", ""},         {"unsigned int", "U"},        {"long", "L"}, {"unsigned long", "UL"},
        {"long long", "LL"}, {"unsigned long long", "ULL"}};
    const uint64_t bits = parameter.number(DW_AT_const_value).value_or(0);
    const std::string type = type_name(parameter.type(), "");
    if (type == "bool") return bits != 0 ? "true" : "false";
    const std::string digits =
        type.starts_with("unsigned") ? std::to_string(bits) : std::to_string(static_cast<int64_t>(bits));
    for (const auto& [name, suffix] : kSuffixes) {
      if (type == name) return fmt::format("{}{}", digits, suffix);
    }
    return fmt::format("({}){}", type, digits);
  }

  Scopes& scopes_;
  int steps_left_ = 2000;  // ends a loop in a damaged file
};

}  // namespace

// This is asked of every class, so it relies on Clang putting the parameters first.
bool lacks_template_arguments(const Die& die) {
  return die.is_record() && !die.name().ends_with('>') && is_template_parameter(die.children().first) &&
         die.language() == Language::kCpp;
}

std::string spell_template_arguments(Scopes& scopes, const Die& die) {
  std::vector<std::string> arguments;
  ArgumentSpeller(scopes).add_arguments(die, arguments);
  const std::string list = absl::StrJoin(arguments, ", ");
  return '<' + list + (list.ends_with('>') ? " >" : ">");
}

}  // namespace heapscope::symbols
