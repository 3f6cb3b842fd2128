#include "symbols/scopes.h"

#include <algorithm>

#include "symbols/template_arguments.h"

namespace heapscope::symbols {

// An entry has no link to its parent, but lies between it and the parent's next sibling.
std::vector<Die> Scopes::around(const Die& die) {
  std::vector<Die> scopes;
  for (Die scope = die.unit(); scope;) {
    auto [entry, is_new] = children_.try_emplace(scope.key());
    std::vector<Die>& children = entry->second;
    if (is_new) {
      for (const Die& child : scope.children()) children.push_back(child);
    }
    auto after = std::partition_point(children.begin(), children.end(),
                                      [&](const Die& child) { return child.key() <= die.key(); });
    if (after == children.begin() || after[-1].key() == die.key()) break;
    scope = scopes.emplace_back(after[-1]);
  }
  return scopes;
}

Die Scopes::parent(const Die& die) {
  std::vector<Die> scopes = around(die.declaration());
  return scopes.empty() ? Die() : scopes.back();
}

std::string_view Scopes::own_name(const Die& die) {
  if (!lacks_template_arguments(die)) return die.name();
  const auto [entry, is_new] = completed_names_.try_emplace(die.key(), die.name());
  std::string& name = entry->second;
  if (is_new) name += spell_template_arguments(*this, die);
  return name;
}

std::string Scopes::qualified_name(const Die& die) {
  constexpr int kDeepestNesting = 64;  // ends a loop in a damaged file
  std::string name;
  Die part = die;
  for (int depth = 0; part && depth < kDeepestNesting; ++depth) {
    part = part.declaration();
    std::string_view own = own_name(part);
    if (own.empty() && part.tag() == DW_TAG_namespace) own = "(anonymous namespace)";
    if (own.empty() && part.is_record()) own = name.starts_with("operator()") ? "{lambda}" : "{unnamed}";
    if (!own.empty()) name.insert(0, name.empty() ? "" : "::").insert(0, own);
    part = parent(part);
  }
  return name;
}

}  // namespace heapscope::symbols
