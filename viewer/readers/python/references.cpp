#include "readers/python/references.h"

#include "readers/python/all_edges.h"

namespace heapscope::readers::python {
namespace {

// The collector's lists link the heads that lie before the objects. A thread that is collecting may have no other
// pointer to an object.
bool is_collector_link(const Object& object, uint64_t pointer) {
  return object.its_class->has(cpython::kIsCollected) &&
         round_down(pointer, kWordSize) == object.address - cpython::kCollectorHeadSize;
}

// Nobody can give a reference back by a pointer into the middle of a string or a tuple, and many a number or stale
// word points into a large one.
bool is_in_contents(const Object& object, uint64_t pointer) {
  const Class& its_class = *object.its_class;
  return its_class.is_builtin && (its_class.item_size != 0 || object.is(Kind::kString)) && !object.is(Kind::kType) &&
         pointer > object.address + its_class.basic_size;
}

// A tp_traverse also visits what lies in the blocks that its object owns: a deque's, an OrderedDict's, a C++ vector's.
void mark_traced_edges(Objects& objects, ScannedEdges& scanned) {
  Heap& heap = objects.heap;
  const auto is_plain = [&](NodeId node) { return node < heap.blocks().size() && !objects.in_block(node); };
  // By whose tp_traverse a block is seen. That of the standard library knows no block with a type of C++ or Rust.
  enum Seen : uint8_t { kUnseen, kByStandard, kByExtension };
  std::vector<Seen> seen(heap.blocks().size());
  std::vector<NodeId> pending;
  const auto see = [&](NodeId node, Seen by) {
    if (!is_plain(node) || seen[node] >= by || (by == kByStandard && heap.is_claimed(node))) return;
    seen[node] = by;
    pending.push_back(node);
  };
  std::vector<std::pair<NodeId, trace::Edge*>> of_plain_blocks;
  for_each_edge(heap, scanned, [&](NodeId from, trace::Edge& edge, uint64_t slot) {
    if (edge.strength == Strength::kWeak) return;
    const Object holder = objects.in_block(from);
    if (is_plain(from)) of_plain_blocks.emplace_back(from, &edge);
    // What lies outside the holder has been read as a container's elements, which know whether they are traced.
    const bool is_inside = holder && (slot == 0 || Range{holder.address, holder.end}.contains(slot));
    const bool is_native = holder && !holder.its_class->is_standard && (edge.flags & trace::kTraced) == 0;
    if (!(is_inside || is_native) || !objects.is_traced(holder, is_inside && slot != 0 ? slot : holder.address)) return;
    edge.flags |= trace::kTraced;
    // A class points at its library's records, and a capsule at anything.
    if (!holder.is(Kind::kType) && holder.its_class->has(cpython::kIsCollected))
      see(edge.to, holder.its_class->is_standard ? kByStandard : kByExtension);
  });
  std::ranges::stable_sort(of_plain_blocks, {}, [](const auto& entry) { return entry.first; });
  while (!pending.empty()) {
    const NodeId from = pending.back();
    pending.pop_back();
    auto entry = std::ranges::lower_bound(of_plain_blocks, from, {}, [](const auto& each) { return each.first; });
    for (; entry != of_plain_blocks.end() && entry->first == from; ++entry) {
      entry->second->flags |= trace::kTraced;
      see(entry->second->to, seen[from]);
    }
  }
}

}  // namespace

void settle_references(Objects& objects, ScannedEdges& scanned, const absl::flat_hash_set<const Class*>& owning) {
  Heap& heap = objects.heap;
  struct Claims {
    uint32_t proven = 0;
    uint32_t declared = 0;  // by a type that owns its target, such as pybind11::object
    uint32_t words = 0;
  };
  std::vector<Claims> claims(heap.blocks().size());
  const auto points_at = [&](const Object& target, uint64_t slot) {
    return slot == 0 || objects.word(slot) == target.address;
  };
  for_each_edge(heap, scanned, [&](NodeId from, trace::Edge& edge, uint64_t slot) {
    claims[edge.to].proven += edge.strength == Strength::kStrong;
    const Object target = is_unproven(edge) ? objects.in_block(edge.to) : Object{};
    if (!target) return;
    if (!points_at(target, slot)) {
      const uint64_t pointer = heap.untagged(objects.word(slot));
      if (is_in_contents(target, pointer) || (is_collector_link(target, pointer) && !is_transient(heap, from, slot)))
        edge.strength = Strength::kWeak;
      return;
    }
    if (edge.strength == Strength::kRaw && owning.contains(objects.in_block(from).its_class))
      edge.flags |= trace::kMayOwn;
    ++((edge.flags & trace::kMayOwn) != 0 ? claims[edge.to].declared : claims[edge.to].words);
  });
  mark_traced_edges(objects, scanned);

  for_each_edge(heap, scanned, [&](NodeId from, trace::Edge& edge, uint64_t slot) {
    const Object target = is_unproven(edge) ? objects.in_block(edge.to) : Object{};
    const trace::Counts* counts = target ? heap.counts(target.node) : nullptr;
    if (counts == nullptr || counts->state != trace::ObjectState::kLive || !points_at(target, slot)) return;
    // Where the collector cannot follow it, a plain pointer and a missing Py_DECREF would explain the count as well.
    const bool is_declared = (edge.flags & trace::kMayOwn) != 0;
    const bool is_global = from >= heap.blocks().size() && !is_transient(heap, from, slot);
    if (!is_declared && !is_global && (edge.flags & trace::kTraced) == 0) return;
    const Claims& all = claims[edge.to];
    if (uint64_t{all.proven} + all.declared + (is_declared ? 0 : all.words) <= counts->strong)
      edge.strength = Strength::kStrong;
  });
}

}  // namespace heapscope::readers::python
