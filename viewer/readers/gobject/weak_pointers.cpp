#include "readers/gobject/weak_pointers.h"

#include <algorithm>
#include <array>

#include "platform/common/idioms.h"

namespace heapscope::readers::gobject {
namespace {

using trace::kNoNode;
using trace::Strength;

// Whether one of the calls that made the object is followed at once by a store to the global. Without a stack, this is
// assumed.
bool receives_new_object(Heap& heap, const WeakGlobal& global) {
  if (is_walked(heap.blocks()[global.target])) return true;
  const trace::Catalog& catalog = heap.catalog();
  const LoadedModule& module = *heap.module_at(global.slot);
  for (trace::StackId stack = heap.blocks()[global.target].stack; stack != 0; stack = catalog.stacks[stack].caller) {
    const trace::Frame& frame = catalog.frames[catalog.stacks[stack].frame];
    std::array<uint8_t, 48> code;  // leaves room for the call that checks a cast
    const uint64_t address = module.bias + frame.offset;
    if (frame.module == module.id && heap.read(address, std::as_writable_bytes(std::span(code))) &&
        platform::stores_to_global(code, address, global.slot)) {
      return true;
    }
  }
  return false;
}

// For each of the globals' targets, how many pointers might hold one of its references.
absl::flat_hash_map<NodeId, uint32_t> count_possible_owners(const Heap& heap, const ScannedEdges& scanned,
                                                            const std::vector<WeakGlobal>& globals) {
  absl::flat_hash_map<NodeId, uint32_t> owners;
  std::vector<bool> is_target(heap.blocks().size());
  for (const WeakGlobal& global : globals) is_target[global.target] = true;
  const auto count = [&](NodeId from, const trace::Edge& edge) {
    const bool may_own = edge.strength != Strength::kWeak && edge.strength != Strength::kUnowned;
    // An unexplained word that points into its own block is mostly the pointer to the object's private data.
    if (is_target[edge.to] && may_own && (from != edge.to || edge.strength != Strength::kUnknown)) owners[edge.to]++;
  };
  for (const AddedEdge added : heap.added_edges()) count(added.from, added.edge);
  auto edge = scanned.edges.begin();
  for (NodeId from = 0; from < scanned.count.size(); from++) {
    for (const auto end = edge + scanned.count[from]; edge != end; ++edge) count(from, *edge);
  }
  return owners;
}

}  // namespace

std::vector<WeakGlobal> add_weak_references(Heap& heap, const ObjectData& data) {
  std::vector<std::pair<uint64_t, WeakSlot>> slots(data.weak_slots().begin(), data.weak_slots().end());
  std::sort(slots.begin(), slots.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<WeakGlobal> globals;
  absl::flat_hash_map<NodeId, uint32_t> globals_of_target;
  for (const auto& [slot, weak] : slots) {
    if (heap.is_explained(slot)) continue;
    const NodeId holder = heap.block_at(slot), target = weak.target->node;
    const bool is_global = holder == kNoNode && heap.module_at(slot) != nullptr;
    if (is_global) globals_of_target[target]++;
    if (holder != kNoNode && weak.target->type->name == "GBinding") {
      // A binding holds its own reference until one of its ends goes, and they know it by a weak reference alone.
      heap.add_edge(holder, slot, target, 0, Strength::kUnowned);
    } else if (holder != kNoNode || !weak.is_plain_pointer) {
      add_weak_slot(heap, slot, target);
    } else if (is_global) {
      heap.explain(slot, kWordSize);
      globals.push_back({slot, target});
    }
    // Any other is a local or thread-local variable. It too may hold the reference, so the scan takes it for a root.
  }
  for (WeakGlobal& global : globals) global.is_only_one = globals_of_target[global.target] == 1;
  return globals;
}

void settle_weak_globals(Heap& heap, const ScannedEdges& scanned, const std::vector<WeakGlobal>& globals) {
  if (globals.empty()) return;
  absl::flat_hash_map<NodeId, uint32_t> owners = count_possible_owners(heap, scanned, globals);
  for (const WeakGlobal& global : globals) {
    // A global holds one reference at most. If two are unaccounted for, one is missing whatever the global does.
    const bool completes_count = global.is_only_one && heap.counts(global.target)->strong == owners[global.target] + 1;
    const bool holds = completes_count || receives_new_object(heap, global);
    heap.add_edge(heap.global_at(global.slot), global.slot, global.target, 0,
                  holds ? Strength::kUnowned : Strength::kWeak);
  }
}

}  // namespace heapscope::readers::gobject
