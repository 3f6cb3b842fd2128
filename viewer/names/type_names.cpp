#include "names/type_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <initializer_list>

#include "names/brackets.h"
#include "names/known_code.h"

namespace heapscope::names {
namespace {

bool is_name_character(char character) { return absl::ascii_isalnum(character) || character == '_'; }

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

}  // namespace

std::string without_abi_tags(std::string_view name) {
  std::string plain;
  for (size_t tag = name.find("[abi:"); tag != kNowhere && name.find(']', tag) != kNowhere; tag = name.find("[abi:")) {
    plain += name.substr(0, tag);
    name.remove_prefix(name.find(']', tag) + 1);
  }
  return plain.append(name);
}

std::string without_inline_namespaces(std::string_view name) {
  return absl::StrReplaceAll(without_abi_tags(name), {{"::__cxx1998::__cxx11::", "::"},
                                                      {"::__cxx11::", "::"},
                                                      {"::__1::", "::"},
                                                      {"::__cxx1998::", "::"},
                                                      {"(anonymous namespace)::", ""}});
}

std::string without_library_defaults(std::string_view name) {
  std::string tidy = absl::StrReplaceAll(without_inline_namespaces(name), {{" >", ">"}});
  drop_default_arguments(tidy, {"std::allocator<", "std::char_traits<", "std::less<", "std::equal_to<", "std::hash<",
                                "std::default_delete<"});
  return absl::StrReplaceAll(
      tidy, {{"std::basic_string<char>", "std::string"}, {"std::basic_string_view<char>", "std::string_view"}});
}

std::string tidy_cpp_name(std::string_view name) {
  return absl::StrReplaceAll(without_library_defaults(name), {{" *", "*"},
                                                              {" &", "&"},
                                                              {" (", "("},
                                                              {"long long unsigned int", "unsigned long long"},
                                                              {"long unsigned int", "unsigned long"},
                                                              {"short unsigned int", "unsigned short"},
                                                              {"long int", "long"},
                                                              {"short int", "short"}});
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
    bool is_library = is_name_of(Library::kRust, path);
    tidy += is_library && !path.ends_with(':') ? path.substr(path.rfind(':') + 1) : path;
    begin = end;
  }
  return tidy;
}

std::string without_arguments(std::string_view name) {
  std::string bare;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '<') {
      at = std::min(closing_bracket(name, at), name.size());
    } else {
      bare += name[at];
    }
  }
  return without_inline_namespaces(bare);
}

}  // namespace heapscope::names
