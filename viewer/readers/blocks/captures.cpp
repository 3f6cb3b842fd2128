#include "readers/blocks/captures.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "readers/dwarf/dwarf_types.h"
#include "readers/dwarf/type_spelling.h"
#include "support/text.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"

namespace heapscope::readers::blocks {
namespace {

using symbols::Die;

// clang calls a block's function __scenario_block_invoke_2, or ___i_Kettle__arm_block_invoke in a method.
std::string_view enclosing_function(std::string_view name) {
  constexpr std::string_view kDemangled = "invocation function for block in ";
  if (name.starts_with(kDemangled)) return name.substr(kDemangled.size());
  name = name.substr(0, name.rfind("_block_invoke"));
  if (name.starts_with("__")) name.remove_prefix(2);
  return name.substr(std::min(name.find_first_not_of("0123456789"), name.size()));
}

// clang describes a captured block as a pointer to a struct of its own making.
std::string capture_type(symbols::Scopes& scopes, const Die& type) {
  const std::string spelled = native::spell_type(scopes, type);
  return spelled.starts_with("__block_literal") ? "block" : spelled;
}

}  // namespace

void name_block(symbols::ModuleFile& module, uint64_t function, trace::Type& type) {
  const std::vector<symbols::SourceLocation> calls = module.locate(function + 1);
  if (calls.empty() || calls.back().function.empty()) {
    type.name = fmt::format("block at {}+{:#x}", base_name(module.path()), function);
    return;
  }
  type.name = fmt::format("block in {}", symbols::demangle(enclosing_function(calls.back().function)));
  type.file = calls.back().file;
  type.line = calls.back().line;
  if (type.line != 0) type.name += fmt::format(" at {}:{}", base_name(type.file), type.line);
}

std::vector<trace::Field> declared_captures(symbols::ModuleFile& module, uint64_t function) {
  symbols::DebugInfo* info = module.describes_types() ? module.debug_info() : nullptr;
  const std::vector<Die> calls = info != nullptr ? info->calls_at(function) : std::vector<Die>();
  std::vector<trace::Field> fields;
  if (calls.empty()) return fields;
  symbols::Scopes scopes;
  for (const Die& parameter : calls.back().children()) {
    if (parameter.name() != ".block_descriptor") continue;
    for (const native::Member& member : native::members_of(parameter.type().type())) {
      Dwarf_Word size = 0;
      const Die type = member.die.type();
      if (member.offset < sizeof(Literal) || !type || dwarf_aggregate_size(type.get(), &size) != 0) continue;
      const bool is_pointer = native::is_pointer(native::without_aliases(type));
      fields.push_back({.name = std::string(member.die.name()),
                        .type = capture_type(scopes, type),
                        .offset = member.offset,
                        .size = size,
                        .strength = is_pointer ? trace::Strength::kRaw : trace::Strength::kNone});
    }
  }
  return fields;
}

std::map<uint64_t, Capture> captures_in_helper_name(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__copy_helper_block_";
  std::map<uint64_t, Capture> captures;
  if (!symbol.starts_with(kPrefix)) return captures;
  const char* end = symbol.data() + symbol.size();
  const char* at = std::find(symbol.data() + kPrefix.size(), end, '_');  // past the flags and the alignment
  for (at += at != end; at != end;) {
    uint64_t offset = 0;
    const auto [letter, error] = std::from_chars(at, end, offset);
    // A C++ object or a struct is spelled at length, and ends what is understood.
    if (error != std::errc() || letter == end || std::string_view("swobr").find(*letter) == std::string_view::npos)
      break;
    captures[offset] = static_cast<Capture>(*letter);
    at = std::find_if(letter, end, absl::ascii_isdigit);
  }
  return captures;
}

}  // namespace heapscope::readers::blocks
