#include "readers/dwarf/type_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <initializer_list>

namespace heapscope::readers::native {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_name_character(char character) { return absl::ascii_isalnum(character) || character == '_'; }

// The place of the ',' or closing bracket that ends the argument which begins at `begin`.
size_t end_of_argument(std::string_view name, size_t begin) {
  int depth = 0;
  for (size_t index = begin; index < name.size(); ++index) {
    char character = name[index];
    bool closes = character == ')' || (character == '>' && name[index - 1] != '-');
    if (depth == 0 && (closes || character == ',')) return index;
    depth += (character == '<' || character == '(') - closes;
  }
  return name.size();
}

// Removes the last arguments of templates while they begin with one of `defaults`.
void drop_default_arguments(std::string& name, std::initializer_list<std::string_view> defaults) {
  for (size_t comma = name.rfind(", "); comma != kNowhere && comma > 0; comma = name.rfind(", ", comma - 1)) {
    for (std::string_view start : defaults) {
      if (name.compare(comma + 2, start.size(), start) != 0) continue;
      size_t end = end_of_argument(name, comma + 2);
      if (end < name.size() && name[end] == '>') name.erase(comma, end - comma);
      break;
    }
  }
}

std::string without_inline_namespaces(std::string_view name) {
  return absl::StrReplaceAll(
      std::string(name),
      {{"::__cxx11::", "::"}, {"::__1::", "::"}, {"::__cxx1998::", "::"}, {"(anonymous namespace)::", ""}});
}

}  // namespace

std::string tidy_cpp_name(std::string_view name) {
  std::string tidy =
      absl::StrReplaceAll(without_inline_namespaces(name), {{" >", ">"},
                                                            {" *", "*"},
                                                            {" &", "&"},
                                                            {" (", "("},
                                                            {"[abi:cxx11]", ""},
                                                            {"long long unsigned int", "unsigned long long"},
                                                            {"long unsigned int", "unsigned long"},
                                                            {"short unsigned int", "unsigned short"},
                                                            {"long int", "long"},
                                                            {"short int", "short"}});
  drop_default_arguments(tidy, {"std::allocator<", "std::char_traits<", "std::less<", "std::equal_to<", "std::hash<",
                                "std::default_delete<"});
  return absl::StrReplaceAll(
      tidy, {{"std::basic_string<char>", "std::string"}, {"std::basic_string_view<char>", "std::string_view"}});
}

std::string tidy_rust_name(std::string_view name) {
  std::string full(name);
  drop_default_arguments(
      full, {"alloc::alloc::Global", "std::hash::random::RandomState", "std::collections::hash::map::RandomState"});
  std::string tidy;
  for (size_t begin = 0; begin < full.size();) {
    size_t end = begin;
    while (end < full.size() && (is_name_character(full[end]) || full[end] == ':')) ++end;
    if (end == begin) ++end;
    std::string_view path = std::string_view(full).substr(begin, end - begin);
    bool is_library = path.starts_with("core::") || path.starts_with("alloc::") || path.starts_with("std::");
    tidy += is_library && !path.ends_with(':') ? path.substr(path.rfind(':') + 1) : path;
    begin = end;
  }
  return tidy;
}

std::string without_arguments(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (char character : name) {
    depth += character == '<';
    if (depth == 0) bare += character;
    if (depth > 0) depth -= character == '>';
  }
  return without_inline_namespaces(bare);
}

std::string_view first_argument(std::string_view name) {
  size_t open = name.find('<');
  if (open == kNowhere) return {};
  std::string_view argument = name.substr(open + 1, end_of_argument(name, open + 1) - open - 1);
  return argument.substr(0, argument.find_last_not_of(' ') + 1);
}

}  // namespace heapscope::readers::native
