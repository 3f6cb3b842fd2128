#include "readers/gobject/records.h"

namespace heapscope::readers::gobject {

trace::TypeId Records::type_named(std::string_view name, trace::TypeRole role) {
  trace::TypeId& id = types_[absl::string_view(name.data(), name.size())];
  if (id != 0) return id;
  id = heap_.catalog().intern_type(kLanguage, name);
  trace::Type& type = heap_.catalog().edit_type(id);
  type.kind = "struct";
  type.role = role;
  type.is_library = true;
  return id;
}

void Records::add(NodeId node, std::string_view type, uint32_t count, bool is_floating) {
  heap_.claim(node);
  heap_.set_type(node, type_named(type));
  heap_.set_counts({.node = node, .strong = count, .manual = true, .floating = is_floating});
}

void Records::add_owner(NodeId from, uint64_t slot, trace::StringId field) {
  const uint64_t value = word_at(heap_, slot);
  const NodeId target = heap_.block_at(value);
  if (target == trace::kNoNode) return;
  const bool is_counted =
      heap_.counts(target) != nullptr && (heap_.blocks()[target].address == value || instances_.at(value) != nullptr);
  heap_.add_edge(from, slot, target, field, is_counted ? trace::Strength::kStrong : trace::Strength::kRaw);
}

}  // namespace heapscope::readers::gobject
