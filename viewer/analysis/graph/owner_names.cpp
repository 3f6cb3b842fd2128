#include "analysis/graph/owner_names.h"

#include <absl/hash/hash.h>

#include "names/names.h"

namespace heapscope::analysis {
namespace {

template <typename... Values>
uint32_t part_of(const Values&... values) {
  return static_cast<uint32_t>(absl::HashOf(values...)) | 1;
}

}  // namespace

uint32_t OwnerNames::part_by_kind(const trace::Block& block) { return part_of(kind_of(block)); }

uint32_t OwnerNames::part_by_field(trace::StringId field) {
  if (part_by_field_[field] == 0) part_by_field_[field] = part_of(without_indexes(catalog_.text(field)));
  return part_by_field_[field];
}

OwnerNames::Place OwnerNames::place_of_root(const MemoryGraph& graph, NodeId root) {
  const Kind name = graph.snapshot().root(root).name;
  const auto [index, is_new] = holder_by_field_.insert({kNone, name});
  if (is_new) holders_.push_back({{.holder = index}, name, graph.name(root)});
  return holders_[index].place;
}

const OwnerNames::Holder* OwnerNames::holder_of_same_kind(uint32_t field, Kind kind) const {
  while (field != kNone) {
    const Holder& holder = holders_[fields_[field].holder];
    if (holder.place.field != kNone && holder.kind == kind) return &holder;
    field = holder.place.field;
  }
  return nullptr;
}

OwnerNames::Place OwnerNames::place_below(const Place& above, const MemoryGraph& graph, const RootPaths& paths,
                                          NodeId node) {
  Place place = above.holder == kNone ? above : Place{.field = field_of(above.holder, graph, paths, node)};
  const trace::Block& block = graph.block(node);
  const bool is_storage = graph.has_role(node, trace::TypeRole::kStorage);
  if (const Holder* same = is_storage ? nullptr : holder_of_same_kind(place.field, kind_of(block))) {
    place = same->place;
    place.holder = kNone;
    return place;
  }
  if (place.entry_part != 0) {
    place.part = block.type != 0 && block.type == place.entry_type ? place.entry_part : 0;
    return place;
  }
  const trace::Edge& edge = graph.edge(paths.edge_to(node));
  const bool is_element = (edge.flags & trace::kElement) != 0;
  // A container's nodes have one size, unlike its table of buckets.
  place.part = is_element   ? part_by_field(edge.field)
               : is_storage ? part_of(block.type, block.size)
                            : part_by_kind(block);
  if (is_element || (block.type != 0 && !is_storage)) {
    place.entry_part = place.part;
    place.entry_type = is_storage ? 0 : block.type;
  }
  return place;
}

void OwnerNames::make_holder(Place& place, const MemoryGraph& graph, const RootPaths& paths, NodeId node) {
  constexpr uint32_t kDeepestHolder = 8;
  const HolderField& field = fields_[place.field];
  if (field.depth >= kDeepestHolder || graph.has_role(node, trace::TypeRole::kStorage)) return;
  const Kind kind = kind_of(graph.block(node));
  const auto [index, is_new] = holder_by_field_.insert({place.field, kind});
  place.holder = index;
  if (!is_new) return;
  std::string name = owners_[field.owner].name;
  // Where no field's name says what the holder is, its type does.
  if (graph.type_id(node) != 0 && paths.is_guess(node) && graph.edge(paths.edge_to(node)).field == 0) {
    name += " → " + names::short_type(graph.name(node));
  } else if (field.has_elements) {
    name += "[*]";
  }
  holders_.push_back({place, kind, std::move(name)});
}

// The field of its holder that leads to the block; all elements of a container are one field.
uint32_t OwnerNames::field_of(uint32_t holder, const MemoryGraph& graph, const RootPaths& paths, NodeId node) {
  const trace::Edge& edge = graph.edge(paths.edge_to(node));
  const std::string_view label = trace::before_element(catalog_.text(edge.field), edge.flags);
  const auto [index, is_new] = field_by_label_.insert({holder, label});
  if (!is_new) return index;

  const auto [named, is_new_owner] = owner_by_name_.try_emplace(
      join_to_source(holders_[holder].name, label, graph.is_frame(paths.holder(node))), owners_.size());
  const uint32_t outer = holders_[holder].place.field;
  fields_.push_back({holder, named->second, outer == kNone ? 0 : fields_[outer].depth + 1,
                     (edge.flags & trace::kElement) != 0 || graph.has_role(node, trace::TypeRole::kStorage)});
  if (!is_new_owner) return index;

  OwnerGrowth& owner = owners_.emplace_back(OwnerGrowth{.path = paths.links_to(node), .name = named->first});
  owner.path.back().field = without_indexes(owner.path.back().field);
  owner.root = graph.snapshot().root(owner.path.front().from_node).kind;
  owner.is_guess = paths.is_guess(node);
  if (label.empty()) owner.type = graph.type_id(paths.holder(node));
  owner.type_name = catalog_.types[owner.type].name;
  for (const trace::Field& field : graph.type(paths.holder(node)).fields) {
    if (field.name == label) owner.type_name = field.type;
  }
  return index;
}

uint32_t OwnerNames::owner_of(Verdict verdict) {
  if (verdict == Verdict::kHeldByCycle) verdict = Verdict::kInCycle;
  if (verdict == Verdict::kHeldByLost) verdict = Verdict::kLost;
  const auto [entry, is_new] = owner_by_verdict_.try_emplace(verdict, owners_.size());
  if (is_new) {
    const std::string name(verdict_name(verdict));
    owners_.push_back({.path = {Link{.from = name}}, .name = name});
  }
  return entry->second;
}

}  // namespace heapscope::analysis
