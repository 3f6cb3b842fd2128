#include "record/tables/stack_tree.h"

#include "record/tables/block_table.h"

namespace heapscope::record {

StackTree::StackTree(trace::Catalog& catalog) : catalog_(catalog) {
  frame_ids_[protocol::kCutFrame] = trace::kCutFrame;
  resize(13);
}

void StackTree::resize(int bits) {
  const MappedMemory old = std::exchange(memory_, MappedMemory::zeroed(sizeof(Slot) << bits));
  slots_ = memory_.as<Slot>();
  mask_ = (size_t{1} << bits) - 1;
  shift_ = 64 - bits;
  for (const Slot& slot : std::span(old.as<Slot>(), old.size() / sizeof(Slot))) {
    if (slot.id != 0) *slot_for(slot.hash) = slot;
  }
}

trace::FrameId StackTree::frame_id(protocol::Word frame) {
  const auto [entry, is_new] = frame_ids_.try_emplace(frame, catalog_.frames.size());
  if (is_new) {
    const trace::ModuleId module = protocol::module_of(frame);
    catalog_.frames.push_back({module < catalog_.modules.size() ? module : 0, protocol::offset_of(frame)});
  }
  return entry->second;
}

trace::StackId StackTree::callee(trace::StackId caller, trace::FrameId frame) {
  std::vector<trace::StackNode>& nodes = catalog_.stacks;
  trace::StackId id = caller + 1;
  if (id < nodes.size() && (nodes[id].caller != caller || nodes[id].frame != frame))
    id = branches_.try_emplace({caller, frame}, nodes.size()).first->second;
  if (id == nodes.size()) nodes.push_back({caller, frame});
  return id;
}

// The new stack is the previous one of its ring, less `dropped` frames, plus the `added` ones.
trace::StackId StackTree::add(trace::StackId previous, uint32_t dropped, std::span<const protocol::Word> added,
                              uint64_t hash) {
  is_full_ |= catalog_.stacks.size() + added.size() > TrackedBlock::kMaxStack;
  if (is_full_) return 0;
  trace::StackId id = previous;
  for (; dropped > 0; --dropped) id = catalog_.stacks[id].caller;
  for (const protocol::Word frame : added) id = callee(id, frame_id(frame));
  if (id == 0) return 0;

  if (stacks_of_events_.size() >= mask_ / 2) resize(64 - shift_ + 1);
  *slot_for(hash) = {hash, id};
  stacks_of_events_.push_back(id);
  return id;
}

}  // namespace heapscope::record
