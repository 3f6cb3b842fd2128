#include "record/tables/tracked_blocks.h"

#include <algorithm>
#include <utility>

namespace heapscope::record {

TrackedBlocks::TrackedBlocks(std::shared_ptr<TrackedBlocks> parent, uint32_t sequence)
    : parent_(std::move(parent)), fork_sequence_(sequence) {
  parent_->inherit();
  parent_->pending_forks_.push_back(this);
  parent_->update_watch();
}

TrackedBlocks::~TrackedBlocks() {
  if (parent_) leave_parent();
}

bool TrackedBlocks::set_fork_sequence(uint32_t sequence) {
  const bool in_time = parent_ || sequence == fork_sequence_;
  fork_sequence_ = sequence;
  return in_time;
}

void TrackedBlocks::restore(uint64_t address, const TrackedBlock& block, uint32_t sequence) {
  if (block) {
    finish_observers();  // they would take it for a block that they have yet to see
    add(block, sequence, [](const TrackedBlock& /*displaced*/) {});
  } else {
    std::erase(freed_inherited_, address);
  }
}

void TrackedBlocks::add_observer(Observer& observer) {
  observers_.push_back(&observer);
  update_watch();
}

void TrackedBlocks::remove_observer(Observer& observer) {
  std::erase(observers_, &observer);
  update_watch();
}

void TrackedBlocks::finish_observers() {
  for (Observer* observer : observers_) observer->will_rearrange();
}

std::span<const TrackedBlocks::Change> TrackedBlocks::changes_since_fork() const {
  const std::vector<Change>& journal = parent_->journal_;
  const auto is_before_fork = [&](const Change& change) {
    return static_cast<int32_t>(change.sequence - fork_sequence_) < 0;
  };
  return {std::find_if(journal.rbegin(), journal.rend(), is_before_fork).base(), journal.end()};
}

TrackedBlocks::ParentView TrackedBlocks::parent_view() const {
  if (!parent_) return {};
  ParentView view = {parent_, {freed_inherited_.begin(), freed_inherited_.end(), 2 * freed_inherited_.size()}};
  for (const Change& change : changes_since_fork()) {
    if (view.not_inherited.insert(change.address).second && change.before) view.since_freed.push_back(change.before);
  }
  return view;
}

void TrackedBlocks::note_change(uint64_t address, uint32_t sequence) {
  const TrackedBlock* before = table_.find(address);
  if (before != nullptr) {
    for (Observer* observer : observers_) observer->will_remove(*before, table_.index_of(*before));
  }
  if (pending_forks_.empty()) return;
  journal_.push_back({address, before != nullptr ? *before : TrackedBlock{}, sequence});
  // By now the copies cost no more than the journal did.
  constexpr size_t kShortJournal = 1 << 18;
  if (journal_.size() < kShortJournal + table_.size()) return;
  while (!pending_forks_.empty()) pending_forks_.back()->inherit();
}

void TrackedBlocks::inherit() {
  if (!parent_) return;
  finish_observers();
  BlockTable table = parent_->table_.copy();
  const std::span<const Change> changes = changes_since_fork();
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    table.take(change->address);
    if (change->before) table.put(change->before);
  }
  for (const uint64_t address : std::exchange(freed_inherited_, {})) table.take(address);
  table_.for_each([&](const TrackedBlock& own) { table.put(own); });
  table_ = std::move(table);
  leave_parent();
}

void TrackedBlocks::leave_parent() {
  std::erase(parent_->pending_forks_, this);
  if (parent_->pending_forks_.empty()) parent_->journal_ = {};
  parent_->update_watch();
  parent_.reset();
}

}  // namespace heapscope::record
