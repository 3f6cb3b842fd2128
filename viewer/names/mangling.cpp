#include "names/mangling.h"

#define HAVE_DECL_BASENAME 1  // or libiberty declares a basename that conflicts with glibc's
#include <libiberty/demangle.h>

namespace heapscope::names {
namespace {

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

std::optional<std::string> run_demangler(Demangler demangler, std::string_view mangled, int options) {
  std::string result;
  auto append = [](const char* text, size_t size, void* into) { static_cast<std::string*>(into)->append(text, size); };
  if (demangler(std::string(mangled).c_str(), options, append, &result) == 0) return std::nullopt;
  return result;
}

std::optional<std::string> demangle_cpp_symbol(std::string_view symbol, int options) {
  return symbol.starts_with("_Z") ? run_demangler(cplus_demangle_v3_callback, symbol, options) : std::nullopt;
}

}  // namespace

std::optional<std::string> demangle_cpp(std::string_view symbol) { return demangle_cpp_symbol(symbol, DMGL_ANSI); }

std::optional<std::string> demangle_cpp_with_parameters(std::string_view symbol) {
  return demangle_cpp_symbol(symbol, DMGL_ANSI | DMGL_PARAMS);
}

std::optional<std::string> demangle_cpp_type(std::string_view mangled) {
  return run_demangler(cplus_demangle_v3_callback, mangled, DMGL_ANSI | DMGL_PARAMS | DMGL_TYPES);
}

// Rust's older mangling is valid C++ too, and has dots of its own.
std::optional<std::string> demangle_rust(std::string_view symbol) {
  const bool may_be_rust = symbol.starts_with("_R") || (symbol.starts_with("_ZN") && symbol.find("17h") != symbol.npos);
  return may_be_rust ? run_demangler(rust_demangle_callback, symbol.substr(0, symbol.find(".llvm.")), 0) : std::nullopt;
}

}  // namespace heapscope::names
