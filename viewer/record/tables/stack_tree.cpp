#include "record/tables/stack_tree.h"

#include "record/tables/tracked_block.h"
#include "support/large_vectors.h"

namespace heapscope::record {

StackTree::StackTree(trace::Catalog& catalog) : catalog_(catalog) {
  frame_ids_[protocol::kCutFrame] = trace::kCutFrame;
  recent_frames_.fill({protocol::kCutFrame, trace::kCutFrame});
  set_size(13);
}

void StackTree::set_size(int bits) {
  memory_.extend_table(sizeof(Slot) << bits);
  slots_ = memory_.as<Slot>();
  mask_ = (size_t{1} << bits) - 1;
  shift_ = 64 - bits;
}

// The table doubles in place, since fresh memory costs more than the moves do. Slots move up, the last one first.
void StackTree::grow() {
  size_t unmoved = mask_ + 1;
  set_size(64 - shift_ + 1);
  fault_in(slots_, memory_.size());
  std::vector<Slot> put_off;  // whose search would pass slots that have not moved yet
  while (unmoved > 0) {
    const Slot slot = std::exchange(slots_[--unmoved], {});
    if (slot.id == 0) continue;
    size_t index = slot.hash >> shift_;
    while (index >= unmoved && index <= mask_ && slots_[index].id != 0) ++index;
    (index >= unmoved && index <= mask_ ? slots_[index] : put_off.emplace_back()) = slot;
  }
  for (const Slot& slot : put_off) *slot_for(slot.hash) = slot;
}

trace::FrameId StackTree::frame_id(protocol::Word frame) {
  const auto [entry, is_new] = frame_ids_.try_emplace(frame, catalog_.frames.size());
  if (is_new) {
    const trace::ModuleId module = protocol::module_of(frame);
    catalog_.frames.push_back({module < catalog_.modules.size() ? module : 0, protocol::offset_of(frame)});
  }
  return entry->second;
}

void StackTree::put(uint64_t hash, trace::StackId id) {
  if (used_slots_ >= mask_ / 8 * 5) grow();
  Slot* slot = slot_for(hash);
  used_slots_ += slot->id == 0;
  *slot = {hash, id};
}

trace::StackId StackTree::add(trace::StackId previous, const Lookup& lookup) {
  const std::span<const protocol::Word> added = lookup.added;
  std::vector<trace::StackNode>& nodes = catalog_.stacks;
  is_full_ |= nodes.size() + added.size() > TrackedBlock::kMaxStack;
  if (is_full_) return 0;

  uint64_t hashes[1 + protocol::kMaxStackDepth];  // by the number of added frames
  hashes[0] = lookup.hash_of_kept;
  extend_by(hashes, added);

  // The innermost caller that the table has. These look-ups do not depend on each other, so their misses overlap.
  size_t known = added.size();
  trace::StackId id = 0;
  for (size_t fetched = known; known > 0 && (id = slot_for(hashes[known])->id & ~kOnlyCaller) == 0; --known) {
    while (fetched > 0 && fetched + kPrefetchedCallers > known) prefetch(hashes[--fetched]);
  }
  if (known == 0) {
    id = previous;
    for (uint32_t left = lookup.dropped; left > 0; --left) id = nodes[id].caller;
  }

  for (; known < added.size(); ++known) {
    const protocol::Word frame = added[known];
    auto& recent = recent_frames_[protocol::mix(0, frame) % recent_frames_.size()];
    if (recent.first != frame) recent = {frame, frame_id(frame)};
    const trace::StackNode node = {id, recent.second};
    if (++id < nodes.size()) {
      if (nodes[id].caller == node.caller && nodes[id].frame == node.frame) continue;
      id = nodes.size();
      put(hashes[known + 1], id | kOnlyCaller);
    }
    append(nodes, node);
  }
  if (id == 0) return 0;
  put(hashes[known], id);
  append(stacks_of_events_, id);
  return id;
}

}  // namespace heapscope::record
