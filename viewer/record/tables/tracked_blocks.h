#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "record/tables/block_table.h"

namespace heapscope::record {

// The live blocks of a process, with those that it inherited. Most forked children soon call exec, so a child copies
// its parent's blocks only when it needs them. Until then the parent keeps a journal of its changes, by which the copy
// is taken back to the moment of the fork. Places are those of the process's order.
class TrackedBlocks {
 public:
  TrackedBlocks() = default;
  // For a child that `parent` forks at about this place.
  TrackedBlocks(std::shared_ptr<TrackedBlocks> parent, uint32_t place);
  ~TrackedBlocks();
  TrackedBlocks(const TrackedBlocks&) = delete;

  // The child knows the exact place. Returns false if it comes too late, so that the inherited blocks are not exact.
  bool set_place_of_fork(uint32_t place);

  const BlockTable& own() const { return table_; }

  // `displace` is called with the block that had this address, whose free was not seen.
  template <typename Displace>
  [[gnu::always_inline]] void add(const TrackedBlock& block, uint32_t place, Displace displace) {
    if (!heirs_.empty()) [[unlikely]]
      note_change(block.address(), place);
    table_.put(block, displace);
  }

  // Gives no block for an unknown address, and may give none for an inherited one.
  [[gnu::always_inline]] TrackedBlock remove(uint64_t address, uint32_t place) {
    if (!heirs_.empty()) [[unlikely]]
      note_change(address, place);
    const TrackedBlock block = table_.take(address);
    if (!block && parent_) [[unlikely]]
      freed_inherited_.insert(address);
    return block;
  }

  // Undoes `remove`, given what that returned.
  void restore(uint64_t address, const TrackedBlock& block, uint32_t place);

  TrackedBlock* find_own(uint64_t address) { return table_.find(address); }
  const BlockTable& all();

 private:
  struct Change {
    uint64_t address;
    TrackedBlock before;
    uint32_t place;
  };

  void note_change(uint64_t address, uint32_t place);  // before it is made
  void inherit();
  void leave_parent();

  BlockTable table_;

  std::vector<TrackedBlocks*> heirs_;
  std::vector<Change> journal_;

  std::shared_ptr<TrackedBlocks> parent_;
  uint32_t place_of_fork_ = 0;
  absl::flat_hash_set<uint64_t> freed_inherited_;
};

}  // namespace heapscope::record
