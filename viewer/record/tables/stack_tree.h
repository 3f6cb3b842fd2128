#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "common/hash.h"
#include "protocol/events.h"
#include "support/mapped_memory.h"
#include "trace/model/catalog.h"

namespace heapscope::record {

// Gives each distinct stack of the recording an id, and adds it and its frames to the catalog.
//
// A stack is known by a 64-bit hash of all its frames, which needs no look-up to compute. So an event costs one cache
// miss, where descending the tree would cost one for each new frame, each waiting for the last. Among two million
// stacks, the chance that any two share a hash is one in ten million.
//
// Most nodes directly follow their caller in the catalog, and are found from there. Only the others, where the tree
// branches, and the stacks of events are in the hash table.
class StackTree {
 public:
  // The last stack of one ring.
  class Path {
   public:
    uint32_t depth() const { return depth_; }

   private:
    friend StackTree;
    std::vector<uint64_t> hashes_ = {kRootHash};  // of the empty stack, then of ever more frames from the outermost on
    uint32_t depth_ = 0;
    trace::StackId id_ = 0;
  };

  explicit StackTree(trace::Catalog& catalog);

  // A path's next stack, while its slot is fetched into the cache: the last one less `dropped` frames, plus `added`.
  struct Lookup {
    uint64_t hash, hash_of_kept;
    std::span<const protocol::Word> added;
    uint32_t dropped;
  };

  // `kept` must not exceed the path's depth. The look-ups of a path must be finished in the order of their starts.
  [[gnu::always_inline]] Lookup start_lookup(Path& path, uint32_t kept, std::span<const protocol::Word> added) const {
    const uint32_t dropped = path.depth_ - kept;
    path.depth_ = kept + added.size();
    if (path.depth_ >= path.hashes_.size()) [[unlikely]]
      path.hashes_.resize(2 * path.depth_);
    const uint64_t hash = extend_by(&path.hashes_[kept], added);
    prefetch(hash);
    return {hash, path.hashes_[kept], added, dropped};
  }

  // An optional step between the two: for a new stack, it fetches the slots that adding it will need.
  [[gnu::always_inline]] void advance_lookup(const Lookup& lookup) const {
    if (slot_for(lookup.hash)->id != 0) [[likely]]
      return;
    uint64_t hash = lookup.hash_of_kept;
    for (size_t left = lookup.added.size(); left > 1; --left) {
      hash = protocol::mix(hash, *(lookup.added.end() - left));
      if (left <= kPrefetchedCallers) prefetch(hash);
    }
  }

  trace::StackId finish_lookup(Path& path, const Lookup& lookup) {
    const trace::StackId id = slot_for(lookup.hash)->id;
    if (id == 0 || id > kOnlyCaller) [[unlikely]]
      return path.id_ = add(path.id_, lookup);
    return path.id_ = id;
  }

  trace::FrameId frame_id(protocol::Word frame);  // adds the frame to the catalog if it is new

  // The stacks that an event has had, in the order of their first use.
  std::span<const trace::StackId> stacks_of_events() const { return stacks_of_events_; }

 private:
  static constexpr uint64_t kRootHash = 0x243f6a8885a308d3;
  static constexpr size_t kPrefetchedCallers = 6;
  static constexpr trace::StackId kOnlyCaller = 1U << 31;  // marks the id of a stack that no event has had

  struct [[gnu::packed]] Slot {
    uint64_t hash;
    trace::StackId id;  // 0 for an empty slot
  };

  // Puts the hash with each further frame after the one at `level`, and returns the last.
  static uint64_t extend_by(uint64_t* level, std::span<const protocol::Word> frames) {
    uint64_t hash = *level;
    for (const protocol::Word frame : frames) *++level = hash = protocol::mix(hash, frame);
    return hash;
  }

  [[gnu::always_inline]] void prefetch(uint64_t hash) const { __builtin_prefetch(slots_ + (hash >> shift_)); }

  Slot* slot_for(uint64_t hash) const {
    size_t index = hash >> shift_;
    while (slots_[index].hash != hash && slots_[index].id != 0) index = (index + 1) & mask_;
    return slots_ + index;
  }

  trace::StackId add(trace::StackId previous, const Lookup& lookup);
  void put(uint64_t hash, trace::StackId id);
  void set_size(int bits);
  void grow();

  trace::Catalog& catalog_;
  MappedMemory memory_;
  Slot* slots_ = nullptr;
  size_t used_slots_ = 0;
  size_t mask_ = 0;
  int shift_ = 0;
  absl::flat_hash_map<protocol::Word, trace::FrameId> frame_ids_;
  std::array<std::pair<protocol::Word, trace::FrameId>, 1024> recent_frames_ = {};  // a cache of that map
  std::vector<trace::StackId> stacks_of_events_;
  bool is_full_ = false;
};

}  // namespace heapscope::record
