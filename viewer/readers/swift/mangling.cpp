#include "readers/swift/mangling.h"

#include <algorithm>

#include "readers/swift/type_parser.h"

namespace heapscope::readers::swift {
namespace {

// A closure's captures have the compiler's lowered types, with generic signatures. Only the last operator matters for
// them: a box, or a function "I", which here must be escaping ("e"), and be thin ("t"), a block ("yB") or have a
// context ("g").
const Type* lowered_type(Types& types, std::string_view text) {
  if (text.ends_with("Sg")) {
    return types.nominal(types.images().find_declaration("Optional"),
                         {lowered_type(types, text.substr(0, text.size() - 2))});
  }
  if (text.ends_with("XX") || text.ends_with("Xx")) return types.make({.kind = Type::Kind::kClass, .name = "box"});
  const std::string_view function = text.substr(std::min(text.rfind('I'), text.size()));
  if (function.starts_with("Iet")) return types.make({.kind = Type::Kind::kCodePointer, .name = "function"});
  if (function.starts_with("IeyB")) return types.make({.kind = Type::Kind::kClass, .name = "block"});
  const bool has_context = function.starts_with("Ieg") || function.starts_with("IeAg") ||
                           function.starts_with("Iseg") || function.starts_with("IseAg");
  if (!has_context || !function.ends_with('_')) return types.unknown();
  return types.make({.kind = Type::Kind::kFunction, .name = "function"});
}

// The name of a noncopyable type, such as a Mutex, is a call for the runtime to make. Its symbol is
// "get_type_metadata SIGNATURE TYPE noncopyable", where a generic signature ends in "l" and no space follows it.
const Type* type_of_accessor(Types& types, std::string_view symbol, const Bindings& bindings) {
  std::string_view text = symbol.substr(symbol.find(' ') + 1);
  for (text = text.substr(0, text.find(' ')); !text.empty();
       text.remove_prefix(std::min(text.find('l'), text.size() - 1) + 1)) {
    const Type* type = parse_type(types, text, 0, bindings);
    if (type != nullptr && type->descriptor != 0) return type;
  }
  return types.unknown();
}

}  // namespace

const Type* demangle_type_at(Types& types, uint64_t address, const Bindings& bindings) {
  constexpr size_t kMaxLength = 8192;
  constexpr uint8_t kLastRelativeReference = 0x17;
  std::string text;
  while (const uint8_t byte = text.size() < kMaxLength ? types.images().metadata().u8(address + text.size()) : 0) {
    text += static_cast<char>(byte);
    if (byte <= kLastRelativeReference) text.append(sizeof(int32_t), '#');
  }
  if (const Type* type = parse_type(types, text, address, bindings)) return type;
  const std::string_view symbol = symbol_at(types.images().heap(), address);
  if (symbol.starts_with("get_type_metadata ")) return type_of_accessor(types, symbol, bindings);
  constexpr size_t kLongestLastOperator = 128;
  return lowered_type(types, std::string_view(text).substr(text.size() - std::min(text.size(), kLongestLastOperator)));
}

const Type* type_of_variable(Types& types, std::string_view symbol) {
  if (!symbol.starts_with("$s") || (!symbol.ends_with("vp") && !symbol.ends_with("vpZ"))) return nullptr;
  return parse_type(types, symbol.substr(2, symbol.rfind("vp") - 2), 0, {});
}

}  // namespace heapscope::readers::swift
