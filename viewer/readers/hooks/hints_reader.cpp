#include "readers/hooks/hints_reader.h"

#include <algorithm>

namespace heapscope::readers {
namespace {

// The block at the address, unless it was allocated after the hint. A walked one may be from any time.
NodeId hinted_block(const Heap& heap, uint64_t address, trace::BlockNumber next_block) {
  const NodeId node = heap.block_at(address);
  if (node == trace::kNoNode) return node;
  return is_walked(heap.blocks()[node]) || heap.blocks()[node].number < next_block ? node : trace::kNoNode;
}

void mark_ignored_blocks(Heap& heap, const LeakHints& hints) {
  for (const auto& [address, next_block] : hints.ignored) {
    if (const NodeId node = hinted_block(heap, address, next_block); node != trace::kNoNode) heap.set_ignored(node);
  }
  if (!hints.ignores_all) return;
  for (NodeId node = 0; node < heap.blocks().size(); ++node) heap.set_ignored(node);
  heap.note("its __lsan_is_turned_off sets every leak apart; record with --no-lsan to see them");
}

void list_overdue_objects(Heap& heap, const LeakHints& hints) {
  if (!hints.expected_freed.empty() && heap.catalog().settings.sample_bytes != 0) {
    return heap.note("heapscope_expect_freed needs every free, so it is not checked under --sample");
  }
  std::vector<trace::OverdueObject> overdue;
  for (const auto& [address, expectation] : hints.expected_freed) {
    const NodeId node = hinted_block(heap, address, expectation.next_block);
    if (node == trace::kNoNode || (heap.blocks()[node].flags & trace::kInherited) != 0) continue;
    const trace::Counts* counts = heap.counts(node);
    if (counts != nullptr && counts->state == trace::ObjectState::kDeinitialised) continue;
    overdue.push_back({address, heap.blocks()[node].number, expectation.stack});
  }
  std::ranges::sort(overdue, {}, &trace::OverdueObject::address);
  heap.set_overdue(std::move(overdue));
}

}  // namespace

void HintsReader::review(Heap& heap, ScannedEdges& /*scanned*/) {
  mark_ignored_blocks(heap, heap.process().hints);
  list_overdue_objects(heap, heap.process().hints);
}

}  // namespace heapscope::readers
