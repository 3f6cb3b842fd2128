#include "readers/dwarf/coroutine_frames.h"

#include "names/type_names.h"
#include "symbols/demangle.h"

namespace heapscope::readers::native {
namespace {

bool is_promise(std::string_view name) { return name == "_Coro_promise" || name == "__promise"; }

// GCC appends the depth and the number of its scope to a local: "buffer_2_3".
std::string_view without_scope_numbers(std::string_view name) {
  std::string_view rest = name;
  for (int number = 0; number < 2; ++number) {
    const size_t last = rest.find_last_not_of("0123456789");
    if (last == std::string_view::npos || last + 1 == rest.size() || rest[last] != '_') return name;
    rest = rest.substr(0, last);
  }
  return rest;
}

}  // namespace

std::string coroutine_name(std::string_view destroy_symbol) {
  const size_t suffix = destroy_symbol.find(".destroy");
  if (suffix == std::string_view::npos) return "";
  // GCC's function has the frame as its parameter, whose name is the coroutine's own symbol, after its length.
  constexpr std::string_view kFrame = ".Frame";
  std::string_view symbol = destroy_symbol.substr(0, suffix);
  for (size_t length = kFrame.size() + 1; symbol.ends_with(kFrame) && length < symbol.size(); ++length) {
    if (symbol.substr(0, symbol.size() - length).ends_with(std::to_string(length)))
      symbol = symbol.substr(symbol.size() - length, length - kFrame.size());
  }
  return "coroutine " + names::tidy_cpp_name(symbols::demangle(symbol));
}

Die frame_type_of(const Die& destroy_function) {
  for (const Die& child : destroy_function.children()) {
    if (child.name() == "__coro_frame") return child.type();
    if (child.tag() == DW_TAG_formal_parameter && without_aliases(pointee_of(child.type())).name().ends_with(".Frame"))
      return pointee_of(child.type());
  }
  return {};
}

std::string_view frame_variable_name(const Die& member) {
  return is_promise(member.name()) ? "promise" : without_scope_numbers(member.name());
}

// Clang does not tell parameters from locals.
bool lives_as_long_as_frame(const Die& frame, const Die& member) {
  const std::string_view name = member.name();
  return is_promise(name) || (frame.name().ends_with(".Frame") && without_scope_numbers(name) == name);
}

}  // namespace heapscope::readers::native
