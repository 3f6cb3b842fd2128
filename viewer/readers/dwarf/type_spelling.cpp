#include "readers/dwarf/type_spelling.h"

#include <fmt/core.h>

#include "names/type_names.h"
#include "readers/dwarf/layout.h"
#include "support/text.h"

namespace heapscope::readers::native {
namespace {

std::string record_name(symbols::Scopes& scopes, const Die& record) {
  bool is_rust = record.language() == Language::kRust;
  if (is_closure(record)) {
    Die source = closure_source(scopes, record);
    std::string file = source.file(DW_AT_decl_file);
    std::string_view noun = !is_rust ? "lambda" : record.name().starts_with("{closure") ? "closure" : "future";
    if (!file.empty()) {
      return fmt::format("{} at {}:{}", noun, base_name(file), source.number(DW_AT_decl_line).value_or(0));
    }
    if (!is_rust) return "lambda";
  }
  std::string qualified = scopes.qualified_name(record);
  return is_rust ? names::tidy_rust_name(qualified) : names::tidy_cpp_name(qualified);
}

}  // namespace

std::string spell_type(symbols::Scopes& scopes, const Die& type) {
  constexpr int kLongestChain = 64;  // ends a loop in a damaged file
  bool is_rust = type.language() == Language::kRust;
  std::string before;
  std::string after;
  Die inner = type;
  for (int step = 0; inner && inner.name().empty() && step < kLongestChain; ++step, inner = inner.type()) {
    int tag = inner.tag();
    if (tag == DW_TAG_subroutine_type) return "function" + after;
    if (tag == DW_TAG_array_type) {
      std::string count = element_count(inner) ? std::to_string(element_count(inner)) : "";
      before += is_rust ? "[" : "";
      after.insert(0, is_rust ? "; " + count + "]" : "[" + count + "]");
    } else if (is_pointer(inner) && without_aliases(inner).key() == inner.key()) {
      after.insert(0, tag == DW_TAG_pointer_type ? "*" : tag == DW_TAG_reference_type ? "&" : "&&");
    } else if (tag == DW_TAG_const_type) {
      if (!is_pointer(inner.type()) && before.empty()) before = "const ";
    } else if (without_aliases(inner).key() == inner.key()) {
      break;
    } else if (inner.has_own(DW_AT_signature)) {
      return before.append(spell_type(scopes, without_aliases(inner))).append(after);
    }
  }
  return before + (inner ? record_name(scopes, inner) : "void") + after;
}

}  // namespace heapscope::readers::native
