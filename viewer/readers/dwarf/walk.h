#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <cstdint>
#include <vector>

#include "readers/common/reader.h"
#include "readers/dwarf/code_types.h"
#include "readers/dwarf/control_blocks.h"
#include "readers/dwarf/count_checker.h"
#include "readers/dwarf/counted_pointers.h"
#include "readers/dwarf/field_paths.h"
#include "readers/dwarf/slabs.h"
#include "readers/dwarf/stack_types.h"
#include "readers/dwarf/sweep_queue.h"
#include "readers/dwarf/thread_words.h"
#include "readers/dwarf/type_table.h"
#include "readers/dwarf/vtables.h"

namespace heapscope::readers::native {

// What a whole block holds.
struct Contents {
  NodeId block = trace::kNoNode;
  trace::TypeId id = 0;
  NativeType* type = nullptr;     // null if only its name is known
  uint64_t address = 0;           // of the object or the first element
  std::optional<uint64_t> count;  // set for an array
  bool is_from_vtable = false;    // by a vtable, and not only by a pointer's type and the block's size

  explicit operator bool() const { return block != trace::kNoNode; }
};

// Spreads types through the heap of one snapshot, from blocks whose type is known to those that they point at.
// Each block is read once, and what is more trusted goes first.
class Walk {
 public:
  Walk(Heap& heap, TypeTable& types, FieldPaths& paths, const StackTypes& stacks);

  Heap& heap() { return heap_; }
  TypeTable& types() { return types_; }
  Vtables& vtables() { return vtables_; }
  CountChecker& count_checker() { return count_checker_; }
  ControlBlocks& control_blocks() { return control_blocks_; }
  CountedPointers& counted_pointers() { return counted_pointers_; }
  CodeTypes& code_types() { return code_types_; }

  // What cannot be read is 0.
  uint64_t word(uint64_t address) {
    return address < kKeptValues ? word_at(heap_, address) : number(address, kWordSize);
  }
  uint64_t number(uint64_t address, uint64_t size);

  // Shapes read by address, so a value that lies in registers gets one that no process has.
  uint64_t keep_value(std::span<const std::byte> bytes, uint64_t size);
  // A parameter may be a second name for its caller's variable, and an owner must not be counted twice.
  bool is_first_reading(uint64_t address, const NativeType& type) { return locals_.emplace(address, type.size).second; }

  const trace::Block& block(NodeId node) const { return heap_.blocks()[node]; }
  const StackType& stack_type(NodeId node) const { return stacks_.of(block(node).stack); }
  NodeId block_starting_at(uint64_t address, uint64_t least_size = 0) const {
    return readers::block_starting_at(heap_, address, least_size);
  }
  NodeId unclaimed_block(uint64_t address, uint64_t size) const;  // that starts here, and that the size fits

  // The block that a pointer's target fills, by its vtable if it has one. `declared` may be null.
  Contents object_at(uint64_t address, NativeType* declared) {
    return object_in(heap_.block_at(address), address, declared);
  }
  Contents object_in(NodeId node, uint64_t address, NativeType* declared);
  Contents array_at(uint64_t address, NativeType& element);

  // Names the block and reads it later, unless it has been claimed.
  void adopt(const Contents& contents, Trust trust) {
    if (claim(contents)) read_later(contents, trust);
  }
  // Gives a raw pointer's target its type later, unless better evidence claims the block first.
  void adopt_later(NodeId node, uint64_t address, const Die& pointee, Trust trust);
  bool claim(const Contents& contents);
  void read_later(const Contents& contents, Trust trust);

  Place place_of(const Place& whole, const Part& part) {
    return {whole.owner, whole.address + part.offset, paths_.with_part(whole.path, part),
            std::max(whole.trust, part.trust), !part.is_capture && (whole.may_own || part.may_own)};
  }
  void read(const Place& place, const Part& part) { part.shape->read(*this, place_of(place, part)); }
  void read_element(const Place& place, const Shape& shape, uint64_t index);
  void read_later(const Place& place, NativeType& type);
  // `first` is the index of the first element in its container.
  void read_elements_later(const Place& place, NativeType& element, uint64_t count, uint64_t first = 0);

  // `slot` is explained by this; it may be 0.
  void link(const Place& place, uint64_t slot, NodeId to, Strength strength);
  void link_raw(const Place& place, const Die& pointee = {});
  // Whether the raw pointer at this place may be how its holder owns the block.
  bool may_own(const Place& place, NodeId block) const;
  // These add an edge also where the word has been explained.
  void add_raw_edge(const Place& place, NodeId to, bool may_own);
  void add_strong_edge(const Place& place, NodeId to) {
    heap_.add_edge(place.owner, place.address, to, paths_.field(place.path), Strength::kStrong);
  }
  void link_counted(const Place& place, const Counted& counted, Strength strength);
  void link_with_deleter(const Place& place, const Contents& contents);
  void own_storage(const Place& container, uint64_t slot, NodeId storage, trace::TypeId id);

  // These bytes are no part of a living value.
  void mark_unused(Trust trust, Range range);

  // A smaller heap is read in one order whatever its addresses are, so that a tie between two types always ends alike.
  bool is_large_heap() const { return heap_.blocks().size() >= 1 << 18; }

  // Reads every queued value that has at least this trust. Trust::kGuess is the last round, and also settles the
  // counted pointers.
  void run(Trust least);
  // Reads what is certain, as long as its memory is in the cache.
  void run_cached();

 private:
  static constexpr uint64_t kKeptValues = uint64_t{1} << 62;

  struct Job {
    enum class Kind : uint8_t { kObject, kElements, kPointee };
    Kind kind;
    Place place;
    NativeType* type;
    uint64_t count = 0;
    uint64_t first = 0;
  };

  void schedule(const Job& job);
  void read(const Job& job);
  void read_elements(const Job& job);
  void adopt_pointee(const Job& job);
  void adopt_pointee_array(const Job& job);
  bool is_plausible(const Contents& contents);
  bool has_room_for_two(const Contents& object) const;
  bool take_ownership_for_local(NodeId block);

  Heap& heap_;
  TypeTable& types_;
  FieldPaths& paths_;
  const StackTypes& stacks_;
  Vtables vtables_;
  Slabs slabs_{heap_};
  ThreadWords threads_;
  CountChecker count_checker_;
  ControlBlocks control_blocks_{*this};
  CountedPointers counted_pointers_{*this};
  CodeTypes code_types_{*this};
  std::array<SweepQueue<Job>, 3> jobs_;  // by trust
  SweepQueue<Job> arrays_;               // pointees that were no single object
  std::vector<std::byte> kept_values_;
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> locals_;
  std::vector<bool> has_owner_;  // by block, once a local claims to be one
};

// The place of a value inside another.
inline Place inside(const Place& place, uint64_t offset) {
  return {place.owner, place.address + offset, place.path, place.trust, place.may_own};
}

}  // namespace heapscope::readers::native
