#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "readers/common/reader.h"
#include "readers/dwarf/shape.h"
#include "readers/dwarf/thread_words.h"

namespace heapscope::readers::native {

// An object of std::shared_ptr, Rc or Arc, or of a class that works like them.
struct Counted {
  uint64_t control = 0;             // the address that its owners hold
  NodeId node = trace::kNoNode;     // the block that stands for it in the graph
  NodeId payload = trace::kNoNode;  // the object's block, where that is not `node`
  uint32_t strong = 0;
  uint32_t weak = 0;  // without the one that the strong references share
  bool is_rust = false;
  bool is_inferred = false;  // by CountedPointers, which cannot tell a plain pointer from one in a block without a type
};

// Among the roots, only a frame's variables are read with Trust::kLikely.
inline bool is_in_local(const Heap& heap, const Place& place) {
  return place.owner >= heap.blocks().size() && place.trust == Trust::kLikely;
}

// Checks the references that debug information finds against the counts. An edge is called strong only if the counts
// confirm it, because a wrong one could turn a living object into a leaked cycle. docs/architecture.md has an example.
class CountChecker {
 public:
  CountChecker(Heap& heap, ThreadWords& threads) : heap_(heap), threads_(threads) {}

  void add(const Counted& counted);
  const Counted* find(uint64_t control) const;  // valid until the next `add`
  const Counted* of_block(NodeId block) const;  // likewise; the object's or its control block's

  // For an object that has a second count of its own, whose owners keep it alive too.
  void add_owners(NodeId object, uint32_t count);

  // The pointer at `place` refers to the object.
  void refer(const Place& place, trace::StringId field, const Counted& counted, Strength strength);

  // Whether a container is perhaps destroying the elements in this block, whose pointers then count no more.
  bool may_be_clearing(NodeId block);

  // For a pointer with a custom deleter, which may leave its object alone: it owns the block if nothing else points
  // there.
  void own_if_unshared(const Place& place, trace::StringId field, NodeId block, uint64_t control = 0);

  // Adds the edges. Scanned words that must be owners, because nothing else could explain a count, become strong.
  void settle(ScannedEdges& scanned);

 private:
  // How far a reference is believed, most first. At exit a global may have been destroyed already, and a local may have
  // been moved from.
  enum class Credibility : uint8_t { kCertain, kGlobal, kLikely, kLocal, kDoubtful, kWeak };

  struct Reference {
    uint32_t counted;
    Credibility credibility;
    bool is_scanned;  // a word that the scan found
    NodeId from;
    trace::StringId field = 0;
    uint64_t slot = 0;  // or the index of the scanned edge
  };

  struct CustomOwner {
    Place place;
    trace::StringId field;
    uint64_t control;  // 0 for a unique_ptr
    bool is_alone = true;
  };

  uint32_t index_of(NodeId block) const { return block < index_.size() ? index_[block] : trace::kNoNode; }
  void settle_custom_owners(const ScannedEdges& scanned);
  std::vector<bool> collect_scanned_words(ScannedEdges& scanned);
  void settle_one(const Counted& counted, std::span<const Reference> references, bool has_other_holders);
  void add_edge(const Counted& counted, const Reference& reference, Strength strength);

  Heap& heap_;
  ThreadWords& threads_;
  std::vector<Counted> counted_;
  std::vector<uint32_t> index_;  // by block, for an object's and its control block's
  std::vector<Reference> references_;
  absl::flat_hash_map<NodeId, CustomOwner> custom_owners_;  // by the block that they may own
  std::span<trace::Edge> scanned_;                          // while it settles
  bool has_ambiguous_counts_ = false;
};

}  // namespace heapscope::readers::native
