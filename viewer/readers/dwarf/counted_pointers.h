#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <vector>

#include "readers/dwarf/count_members.h"
#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// A class that may be a counted pointer: around one pointer to an object with a count in it, or around a pointer to an
// object and one to a control block.
struct CountedPointerClass {
  uint64_t counter_offset = 0;  // of the pointer whose target has the count
  Die counter;
  std::optional<uint64_t> object_offset;  // of the other pointer
  Die object;
  bool is_weak = false;
};

// Finds out from one snapshot which of these classes really count references, and in which integer. Only the numbers
// show that: the count is the integer that equals the number of pointers to each target. Until `settle`, the pointers
// have no edges.
class CountedPointers {
 public:
  explicit CountedPointers(Walk& walk) : walk_(walk) {}

  // Returns false, and does nothing, if its target can have no count. The class must stay where it is.
  bool add(const Place& place, const CountedPointerClass& pointer);

  // Call it after the walk. A pointer becomes strong if its target's count is proven and has room for it, and raw
  // otherwise.
  void settle();

 private:
  enum class Proof : uint8_t { kNone, kLikely, kProven };

  // How one integer compares with the number of pointers, over the targets of a class.
  struct Tally {
    CountMember member;
    uint32_t equal = 0;
    uint32_t equal_to_one = 0;
    uint32_t too_small = 0;
  };

  struct TargetClass {
    NativeType* type = nullptr;
    std::vector<Tally> tallies;
    uint32_t targets = 0;  // that have been tallied
    Proof proof = Proof::kNone;
    CountMember count;
  };

  // A block that has the count.
  struct Target {
    TargetClass* its_class;
    NodeId block;
    NodeId object = trace::kNoNode;  // of a control block, if that is a block of its own
    uint32_t in_blocks = 0;          // pointers, apart from those that may be stale
    uint32_t strong = 0;             // all of them
    uint32_t weak = 0;
    bool has_many_objects = false;
    bool has_custom_deleter = false;
    bool needs_checking = false;
    Proof proof = Proof::kNone;
    NodeId counted = trace::kNoNode;  // the block that gets the counts
  };

  struct Pointer {
    Place place;
    const CountedPointerClass* its_class;
    uint32_t target;
  };

  uint32_t add_target(NodeId block, uint64_t address, const CountedPointerClass& pointer);
  void find_object(Target& control, uint64_t address, const CountedPointerClass& pointer);
  void tally(const Target& target);
  static void choose_count(TargetClass& target_class);
  NodeId tie_to_object(const Target& control);  // returns the block that gets the counts
  void add_counts(Target& target);
  void add_edges(const Pointer& pointer);

  Walk& walk_;
  absl::node_hash_map<const NativeType*, TargetClass> classes_;
  std::vector<Target> targets_;
  std::vector<uint32_t> index_;  // of targets, by block
  std::vector<Pointer> pointers_;
};

}  // namespace heapscope::readers::native
