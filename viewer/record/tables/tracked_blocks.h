#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "record/tables/block_table.h"

namespace heapscope::record {

// The live blocks of a process, with those that it inherited. Most forked children soon call exec, so a child copies
// its parent's blocks only when it needs them. Until then the parent keeps a journal of its changes, by which the copy
// is taken back to the moment of the fork. Moments are given as the sequence numbers of the process's events.
class TrackedBlocks {
 public:
  // An observer is notified before a block leaves the table, and before the blocks get other indexes.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void will_remove(const TrackedBlock& block, uint32_t index) = 0;
    virtual void will_rearrange() = 0;
  };

  // What a child that has not copied its parent's blocks has inherited and not freed.
  struct ParentView {
    std::shared_ptr<TrackedBlocks> blocks;        // as the parent has them now; null if there are none
    absl::flat_hash_set<uint64_t> not_inherited;  // addresses among those
    std::vector<TrackedBlock> since_freed;        // by the parent
  };

  TrackedBlocks() = default;
  // For a child that `parent` forks at about this sequence number.
  TrackedBlocks(std::shared_ptr<TrackedBlocks> parent, uint32_t sequence);
  ~TrackedBlocks();
  TrackedBlocks(const TrackedBlocks&) = delete;

  // The child knows the exact sequence number. Returns false if it comes too late, so that the inherited blocks are not
  // exact.
  bool set_fork_sequence(uint32_t sequence);

  const BlockTable& own() const { return table_; }

  // `displace` is called with the block that had this address, whose free was not seen.
  template <typename Displace>
  [[gnu::always_inline]] void add(const TrackedBlock& block, uint32_t sequence, Displace displace) {
    if (is_watched_) [[unlikely]]
      note_change(block.address(), sequence);
    table_.put(block, displace);
  }

  // Gives no block for an unknown address, and may give none for an inherited one.
  [[gnu::always_inline]] TrackedBlock remove(uint64_t address, uint32_t sequence) {
    if (is_watched_) [[unlikely]]
      note_change(address, sequence);
    const TrackedBlock block = table_.take(address);
    if (!block && parent_) [[unlikely]]
      freed_inherited_.push_back(address);
    return block;
  }

  // Undoes `remove`, given what that returned.
  void restore(uint64_t address, const TrackedBlock& block, uint32_t sequence);

  TrackedBlock* find_own(uint64_t address) { return table_.find(address); }

  size_t blocks_of_parent() const { return parent_ ? parent_->table_.size() : 0; }  // that it has not copied
  ParentView parent_view() const;
  void add_observer(Observer& observer);
  void remove_observer(Observer& observer);

 private:
  struct Change {
    uint64_t address;
    TrackedBlock before;
    uint32_t sequence;
  };

  void note_change(uint64_t address, uint32_t sequence);  // before it is made
  void inherit();
  void leave_parent();
  void finish_observers();
  std::span<const Change> changes_since_fork() const;
  void update_watch() { is_watched_ = !pending_forks_.empty() || !observers_.empty(); }

  BlockTable table_;

  bool is_watched_ = false;
  std::vector<Observer*> observers_;
  std::vector<TrackedBlocks*> pending_forks_;
  std::vector<Change> journal_;

  std::shared_ptr<TrackedBlocks> parent_;
  uint32_t fork_sequence_ = 0;
  std::vector<uint64_t> freed_inherited_;
};

}  // namespace heapscope::record
