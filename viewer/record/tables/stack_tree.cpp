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

trace::StackId StackTree::add(Path& path) {
  if (path.depth_ == 0 || catalog_.stacks.size() + path.depth_ > TrackedBlock::kMaxStack) return 0;
  if (catalog_.stacks.size() + path.depth_ > mask_ / 2) resize(64 - shift_ + 1);

  Path::Level* const root = path.levels_.data();
  Path::Level* const innermost = root + path.depth_;
  Path::Level* level = innermost;
  for (; level != root && level->id == 0; --level) __builtin_prefetch(slots_ + (level->hash >> shift_), 1);
  for (level = innermost; level != root && level->id == 0; --level) {
    level->id = slot_for(level->hash)->id;
    if (level->id != 0) break;
  }
  for (; level != innermost; ++level) {
    level[1].id = catalog_.stacks.size();
    catalog_.stacks.push_back({level->id, frame_id(level[1].frame)});
    *slot_for(level[1].hash) = {level[1].hash, level[1].id, false};
  }
  slot_for(innermost->hash)->is_innermost = true;
  stacks_of_events_.push_back(innermost->id);
  return innermost->id;
}

}  // namespace heapscope::record
