#include "analysis/graph/layout.h"

#include <algorithm>
#include <map>

#include "analysis/replay/block_sizes.h"
#include "support/error.h"

namespace heapscope::analysis {
namespace {

std::vector<trace::TypeId> types_with_layout(const trace::Catalog& catalog, std::string_view name) {
  const std::vector<bool> named = types_named(catalog, name);
  std::vector<trace::TypeId> found;
  for (trace::TypeId id = 0; id < named.size(); id++) {
    if (named[id] && catalog.types[id].has_layout) found.push_back(id);
  }
  const auto name_of = [&](trace::TypeId id) -> std::string_view { return catalog.types[id].name; };
  if (std::ranges::count(found, name, name_of) > 0)
    std::erase_if(found, [&](trace::TypeId id) { return name_of(id) != name; });
  for (const trace::TypeId id : found) {
    if (name_of(id) != name_of(found[0])) {
      throw Error("'{}' names {} types, such as '{}' and '{}'; give one of them in full", name, found.size(),
                  name_of(found[0]), name_of(id));
    }
  }
  if (!found.empty()) return found;
  if (std::find(named.begin(), named.end(), true) != named.end()) {
    throw Error("the trace has no layout for '{}'; that needs the program's debug information or reflection data",
                name);
  }
  if (std::ranges::count(storage_for(catalog, name), true) > 0) {
    throw Error("'{}' has no block of its own, so the trace has no layout for it; 'heapscope why' shows its containers",
                name);
  }
  throw Error("the trace has no type '{}'{}", name, type_suggestion(catalog, name));
}

// The commonest size among the type's first blocks. Events do not tell types of one name apart, so of several, only
// blocks of this one's size count.
std::optional<uint64_t> usual_request(const trace::Reader& reader, trace::TypeId id,
                                      const std::vector<trace::TypeId>& namesakes) {
  const trace::Type& type = reader.catalog().types[id];
  constexpr size_t kEnoughBlocks = 1000;
  std::map<uint64_t, size_t> blocks_by_size;
  size_t seen = 0;
  reader.replay([&](std::span<const trace::Event> events, uint64_t) {
    for (const trace::Event& event : events) {
      if (event.kind != trace::EventKind::kAllocate || std::ranges::count(namesakes, event.type) == 0) continue;
      if (namesakes.size() > 1 && event.size != type.header_size + type.size) continue;
      blocks_by_size[event.size]++;
      seen++;
    }
    return seen < kEnoughBlocks;
  });
  if (seen == 0) return std::nullopt;
  return std::max_element(blocks_by_size.begin(), blocks_by_size.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

Layout find_layout(const trace::Reader& reader, const std::vector<size_t>& snapshots, trace::TypeId id,
                   const std::vector<trace::TypeId>& namesakes) {
  const trace::Catalog& catalog = reader.catalog();
  Layout layout{id};
  const trace::Type& type = catalog.types[layout.type];
  layout.gaps = gaps_of(type);
  layout.padding = padding_of(type);

  const std::optional<uint64_t> request = usual_request(reader, id, namesakes);
  layout.was_allocated = request.has_value();
  layout.requested_size = request.value_or(type.header_size + type.size);
  layout.block_size = BlockSizes(catalog).of(layout.requested_size);

  std::vector<bool> only_it(catalog.types.size());
  only_it[layout.type] = true;
  const bool may_be_live = request || std::ranges::any_of(catalog.processes, &trace::Process::is_walked);
  const std::optional<Subjects> live = may_be_live ? find_instances(reader, snapshots, only_it) : std::nullopt;
  if (!live) return layout;
  if (!request) {
    layout.was_allocated = layout.is_walked = true;
    layout.block_size = live->graph.block(live->nodes[live->nodes.size() / 2]).size;
  }
  const Retention retention(reader, *live);
  layout.snapshot = live->snapshot;
  layout.live_count = live->nodes.size();
  layout.retained = retention.retained();
  layout.retained_bytes = retention.own().bytes;
  for (const RetainedType& retained : layout.retained) layout.retained_bytes += retained.blocks.bytes;
  return layout;
}

}  // namespace

std::vector<Gap> gaps_of(const trace::Type& type) {
  std::vector<std::pair<uint64_t, uint64_t>> covered;
  for (const trace::Field& field : type.fields) covered.emplace_back(field.offset, field.offset + field.size);
  if (covered.empty()) return {};
  std::sort(covered.begin(), covered.end());
  covered.emplace_back(type.size, type.size);
  std::vector<Gap> gaps;
  uint64_t end = 0;
  for (const auto& [begin, next_end] : covered) {
    if (begin > end) gaps.push_back({end, begin - end, end == 0});
    end = std::max(end, next_end);
  }
  return gaps;
}

uint64_t padding_of(const trace::Type& type) {
  uint64_t padding = 0;
  for (const Gap& gap : gaps_of(type)) padding += gap.is_header ? 0 : gap.size;
  return padding;
}

std::vector<Layout> find_layouts(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                 std::string_view name) {
  const std::vector<trace::TypeId> types = types_with_layout(reader.catalog(), name);
  std::vector<Layout> layouts;
  layouts.reserve(types.size());
  for (const trace::TypeId id : types) layouts.push_back(find_layout(reader, snapshots, id, types));
  return layouts;
}

}  // namespace heapscope::analysis
