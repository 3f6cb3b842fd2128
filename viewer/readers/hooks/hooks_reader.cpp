#include "readers/hooks/hooks_reader.h"

#include <algorithm>

namespace heapscope::readers {
namespace {

// Gives each owned block an edge, from a word of the owner that points at it where there is one.
void declare_owned_blocks(Heap& heap, uint64_t owner, const std::vector<NodeId>& owned) {
  NodeId from = heap.block_at(owner);
  Range words{owner, owner + kWordSize};
  if (from != trace::kNoNode) {
    const trace::Block& block = heap.blocks()[from];
    words = {block.address, block.address + block.size};
  } else if (const LoadedModule* module = heap.module_at(owner)) {
    from = heap.global_at(owner);
    if (const auto symbol = module->file->symbol_at(owner - module->bias)) {
      words.end = module->bias + symbol->address + symbol->size;
    }
  } else {
    return;  // its part of the count stays unexplained, so any pointer keeps the object
  }

  absl::flat_hash_map<NodeId, size_t> missing;
  for (const NodeId block : owned) missing[block]++;
  constexpr uint64_t kLongestSearch = 1 << 20;
  words.end = std::min(words.end, words.begin + kLongestSearch);
  for (uint64_t slot = round_up(words.begin, kWordSize); slot + kWordSize <= words.end; slot += kWordSize) {
    const auto found = missing.find(heap.block_at(heap.read<uint64_t>(slot).value_or(0)));
    if (found == missing.end() || found->second == 0 || heap.is_explained(slot)) continue;
    heap.add_declared_edge(from, slot, found->first);
    found->second--;
  }
  for (const NodeId block : owned) {
    if (missing[block] == 0) continue;
    heap.add_declared_edge(from, 0, block);
    missing[block]--;
  }
}

}  // namespace

void HooksReader::read(Heap& heap) {
  const std::vector<HookedObject>& objects = heap.process().hooked_objects;
  std::vector<std::pair<uint64_t, NodeId>> ownerships;
  for (const HookedObject& object : objects) {
    const NodeId block = heap.block_at(object.block_address);
    if (block == trace::kNoNode || object.count <= 0) continue;
    for (const uint64_t owner : object.owners) {
      if (owner != 0) ownerships.emplace_back(owner, block);
    }
  }

  // A program that names its owners has said which pointers own; the others are borrowed.
  const bool manual = ownerships.empty();
  for (const HookedObject& object : objects) {
    const NodeId block = heap.block_at(object.block_address);
    if (block == trace::kNoNode || object.count <= 0) continue;
    const auto strong = static_cast<uint32_t>(std::min<int64_t>(object.count, UINT32_MAX));
    heap.set_counts({.node = block, .strong = strong, .manual = manual});
  }

  std::sort(ownerships.begin(), ownerships.end());
  std::vector<NodeId> owned;
  for (size_t i = 0; i < ownerships.size(); i++) {
    owned.push_back(ownerships[i].second);
    if (i + 1 < ownerships.size() && ownerships[i + 1].first == ownerships[i].first) continue;
    declare_owned_blocks(heap, ownerships[i].first, owned);
    owned.clear();
  }
}

}  // namespace heapscope::readers
