#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1  // or libiberty declares a basename that conflicts with glibc's
#include <libiberty/demangle.h>

#include "symbols/swift_demangler.h"

namespace heapscope::symbols {
namespace {

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

bool run_demangler(Demangler demangler, const std::string& mangled, int options, std::string& result) {
  result.clear();
  auto append = [](const char* text, size_t size, void* into) { static_cast<std::string*>(into)->append(text, size); };
  return demangler(mangled.c_str(), options, append, &result) != 0;
}

// Rust's older mangling is valid C++ too, and has dots of its own.
bool may_be_rust(std::string_view symbol) {
  return symbol.starts_with("_R") || (symbol.starts_with("_ZN") && symbol.find("17h") != std::string_view::npos);
}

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
  std::string result;
  if (may_be_rust(symbol) &&
      run_demangler(rust_demangle_callback, std::string(symbol.substr(0, symbol.find(".llvm."))), 0, result)) {
    return result;
  }
  std::string plain(without_clone_suffix(symbol));
  if (plain.starts_with("_Z") && run_demangler(cplus_demangle_v3_callback, plain, DMGL_ANSI, result)) return result;
  return demangle_objc(plain).value_or(plain);
}

std::string demangle_type(std::string_view mangled) {
  if (mangled.starts_with('*')) mangled.remove_prefix(1);  // GCC's mark on a type with internal linkage
  std::string plain(mangled);
  std::string result;
  return run_demangler(cplus_demangle_v3_callback, plain, DMGL_ANSI | DMGL_PARAMS | DMGL_TYPES, result) ? result
                                                                                                        : plain;
}

}  // namespace heapscope::symbols
