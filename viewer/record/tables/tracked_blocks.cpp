#include "record/tables/tracked_blocks.h"

#include <utility>

namespace heapscope::record {

TrackedBlocks::TrackedBlocks(std::shared_ptr<TrackedBlocks> parent, uint32_t place)
    : parent_(std::move(parent)), place_of_fork_(place) {
  parent_->inherit();
  parent_->heirs_.push_back(this);
}

TrackedBlocks::~TrackedBlocks() {
  if (parent_) leave_parent();
}

bool TrackedBlocks::set_place_of_fork(uint32_t place) {
  const bool in_time = parent_ || place == place_of_fork_;
  place_of_fork_ = place;
  return in_time;
}

void TrackedBlocks::restore(uint64_t address, const TrackedBlock& block, uint32_t place) {
  if (block) {
    add(block, place, [](const TrackedBlock& /*displaced*/) {});
  } else {
    freed_inherited_.erase(address);
  }
}

const BlockTable& TrackedBlocks::all() {
  inherit();
  return table_;
}

void TrackedBlocks::note_change(uint64_t address, uint32_t place) {
  const TrackedBlock* before = table_.find(address);
  journal_.push_back({address, before != nullptr ? *before : TrackedBlock{}, place});
  // By now the copies cost no more than the journal did.
  constexpr size_t kShortJournal = 1 << 18;
  if (journal_.size() < kShortJournal + table_.size()) return;
  while (!heirs_.empty()) heirs_.back()->inherit();
}

void TrackedBlocks::inherit() {
  if (!parent_) return;
  BlockTable table = parent_->table_.copy();
  for (auto change = parent_->journal_.rbegin(); change != parent_->journal_.rend(); ++change) {
    if (static_cast<int32_t>(change->place - place_of_fork_) < 0) break;
    table.take(change->address);
    if (change->before) table.put(change->before);
  }
  for (const uint64_t address : std::exchange(freed_inherited_, {})) table.take(address);
  table_.for_each([&](const TrackedBlock& own) { table.put(own); });
  table_ = std::move(table);
  leave_parent();
}

void TrackedBlocks::leave_parent() {
  std::erase(parent_->heirs_, this);
  if (parent_->heirs_.empty()) parent_->journal_ = {};
  parent_.reset();
}

}  // namespace heapscope::record
