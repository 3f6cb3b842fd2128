#include "symbols/demangle.h"

#include "names/mangling.h"
#include "symbols/swift_demangler.h"

namespace heapscope::symbols {
namespace {

std::string_view without_clone_suffix(std::string_view symbol) {
  for (std::string_view suffix : {".llvm.", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".localalias"}) {
    symbol = symbol.substr(0, symbol.find(suffix));
  }
  return symbol;
}

// "_i_Kettle__pour_into_" is -[Kettle pour:into:]. A category's name would stand between the first two underscores.
std::optional<std::string> demangle_objc(std::string_view symbol) {
  const size_t end_of_class = symbol.find("__", 4);
  if ((!symbol.starts_with("_i_") && !symbol.starts_with("_c_")) || end_of_class == symbol.npos) return std::nullopt;
  std::string selector(symbol.substr(end_of_class + 2));
  const size_t first_letter = selector.find_first_not_of('_');
  if (first_letter == selector.npos) return std::nullopt;
  for (size_t at = first_letter; symbol.ends_with('_') && at < selector.size(); at++) {
    if (selector[at] == '_') selector[at] = ':';
  }
  return (symbol[1] == 'i' ? "-[" : "+[") + std::string(symbol.substr(3, end_of_class - 3)) + ' ' + selector + ']';
}

}  // namespace

std::string demangle(std::string_view symbol) {
  if (std::optional<std::string> name = demangle_swift(symbol)) return *name;
  if (std::optional<std::string> name = names::demangle_rust(symbol)) return *name;
  const std::string_view plain = without_clone_suffix(symbol);
  if (std::optional<std::string> name = names::demangle_cpp(plain)) return *name;
  return demangle_objc(plain).value_or(std::string(plain));
}

std::string demangle_type(std::string_view mangled) {
  if (mangled.starts_with('*')) mangled.remove_prefix(1);  // GCC's mark on a type with internal linkage
  return names::demangle_cpp_type(mangled).value_or(std::string(mangled));
}

}  // namespace heapscope::symbols
