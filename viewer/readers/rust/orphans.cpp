#include "readers/rust/orphans.h"

#include <algorithm>
#include <numeric>

#include "readers/dwarf/standard_library.h"
#include "readers/rust/rust_pointers.h"
#include "symbols/debug_info.h"

namespace heapscope::readers::native {
namespace {

// Every type of value that has references of its own and is kept in an Rc or Arc, once.
std::vector<NativeType*> counted_value_types(Walk& walk) {
  TypeTable& types = walk.types();
  std::vector<NativeType*> values;
  absl::flat_hash_set<std::string> names;
  for (const LoadedModule& module : walk.heap().process().modules) {
    symbols::DebugInfo* info = module.file->describes_types() ? module.file->debug_info() : nullptr;
    if (!info) continue;
    for (const Die& counted : info->definitions().types_starting_with({"Rc", "Arc"})) {
      if (!is_rust_counted_block(types.of(counted).library_name)) continue;
      NativeType& value = types.of(first_type_argument(counted));
      if (value.size != 0 && types.shape(value) && names.insert(types.name(value)).second) values.push_back(&value);
    }
  }
  return values;
}

// Every kind of edge counts, so that it errs towards reachable.
std::vector<bool> reachable_blocks(const Heap& heap, const ScannedEdges& scanned) {
  const size_t blocks = heap.blocks().size();
  std::vector<bool> is_reached(blocks);
  std::vector<NodeId> pending;
  const auto reach = [&](NodeId node) {
    if (is_reached[node]) return;
    is_reached[node] = true;
    pending.push_back(node);
  };
  std::vector<std::pair<NodeId, NodeId>> added;
  for (const AddedEdge one : heap.added_edges()) {
    if (one.from < blocks) {
      added.emplace_back(one.from, NodeId{one.edge.to});
    } else {
      reach(one.edge.to);
    }
  }
  std::ranges::sort(added);
  std::vector<uint64_t> first_scanned(blocks + 1);
  std::inclusive_scan(scanned.count.begin(), scanned.count.end(), first_scanned.begin() + 1, std::plus(), uint64_t{0});
  while (!pending.empty()) {
    const NodeId from = pending.back();
    pending.pop_back();
    for (uint64_t index = first_scanned[from]; index < first_scanned[from + 1]; ++index) reach(scanned.edges[index].to);
    auto edge = std::ranges::lower_bound(added, std::pair(from, NodeId{0}));
    for (; edge != added.end() && edge->first == from; ++edge) reach(edge->second);
  }
  return is_reached;
}

Contents as_counted(Walk& walk, NodeId node, NativeType& value) {
  return {node, 0, &value, walk.block(node).address + rust_value_offset(walk.types().alignment(value))};
}

// Null if no type fits, or if two fit equally well.
NativeType* best_value_type(Walk& walk, NodeId node, const std::vector<NativeType*>& candidates) {
  NativeType* best = nullptr;
  Evidence most = 0;
  for (NativeType* value : candidates) {
    const Evidence evidence = walk.types().shape(*value)->weigh(walk, as_counted(walk, node, *value).address);
    if (evidence >= most) best = evidence > most ? value : nullptr;
    most = std::max(most, evidence);
  }
  return best;
}

void drop_explained_edges(const Heap& heap, ScannedEdges& scanned) {
  auto next = scanned.edges.begin(), kept = next;
  for (NodeId from = 0; from < scanned.count.size(); ++from) {
    for (const auto end = next + scanned.count[from]; next != end; ++next) {
      if (heap.is_explained(heap.blocks()[from].address + next->offset)) {
        --scanned.count[from];
      } else {
        *kept++ = *next;
      }
    }
  }
  scanned.edges.erase(kept, scanned.edges.end());
}

}  // namespace

void adopt_rust_orphans(Walk& walk, ScannedEdges& scanned) {
  Heap& heap = walk.heap();
  if (!heap.has_walked_blocks() || !has_rust_types(heap)) return;
  const std::vector<bool> is_reachable = reachable_blocks(heap, scanned);
  std::vector<NodeId> orphans;
  for (NodeId node = 0; node < heap.blocks().size(); ++node) {
    const trace::Block& block = heap.blocks()[node];
    if (is_reachable[node]) heap.claim(node);  // so that no guess spreads to it
    if (heap.is_claimed(node) || !is_walked(block)) continue;
    if (walk.word(block.address) - 1 < INT32_MAX && walk.word(block.address + kWordSize) - 1 < INT32_MAX)
      orphans.push_back(node);
  }
  if (orphans.empty()) return;

  const std::vector<NativeType*> values = counted_value_types(walk);
  absl::flat_hash_map<uint64_t, std::vector<NativeType*>> values_by_block_size;
  bool has_adopted = false;
  for (const NodeId node : orphans) {
    if (heap.is_claimed(node)) continue;
    const auto [fitting, is_new] = values_by_block_size.try_emplace(walk.block(node).size);
    if (is_new) {
      std::ranges::copy_if(values, std::back_inserter(fitting->second), [&](NativeType* value) {
        return rust_counts_of(walk, as_counted(walk, node, *value), value->size).has_value();
      });
    }
    NativeType* value = best_value_type(walk, node, fitting->second);
    if (!value) continue;
    Contents contents = as_counted(walk, node, *value);
    contents.id = walk.types().id(*value);
    has_adopted |= adopt_rust_counted(walk, contents, value->size) != nullptr;
    walk.run(Trust::kLikely);
  }
  if (!has_adopted) return;
  walk.run(Trust::kGuess);
  drop_explained_edges(heap, scanned);
  heap.note("the type of a leaked Rc or Arc is a guess, from which of the program's types fits its contents best");
}

}  // namespace heapscope::readers::native
