#include "readers/dwarf/counted_pointers.h"

#include <algorithm>

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

// What a derived control block adds to its base, unless that is the object: a pointer, a deleter, an allocator.
constexpr uint64_t kLargestDeleter = 128;
constexpr uint64_t kLargestCount = 1 << 30;

// Where a control block is a template of the object and its deleter, the default deleter is the library's own.
bool has_deleter_of_program(TypeTable& types, NativeType& control) {
  const std::vector<Die> arguments = type_arguments(control.die);
  if (arguments.size() < 2) return false;
  const auto outermost_scope = [&](const Die& die) {
    const std::vector<Die> scopes = types.scopes().around(die.declaration());
    return scopes.empty() ? std::string_view() : scopes.front().name();
  };
  const NativeType& deleter = types.of(arguments[1]);
  if (deleter.library_name == "std::default_delete") return false;
  return !deleter.die.is_record() || deleter.is_closure || outermost_scope(control.die).empty() ||
         outermost_scope(deleter.die) != outermost_scope(control.die);
}

}  // namespace

uint32_t CountedPointers::add_target(NodeId block, uint64_t address, const CountedPointerClass& pointer) {
  NativeType& declared = walk_.types().of(pointer.counter);
  const Contents whole = walk_.object_in(block, address, &declared);
  NativeType* type = whole.type;
  // The count of the first object in a pool must not pass for the pool's.
  if (const trace::Block& control = walk_.block(block); pointer.object_offset && control.address == address) {
    const bool may_be_derived = declared.size != 0 && declared.size <= control.size;
    if (may_be_derived && (whole || declared.die.is_record())) type = &declared;
  }
  if (!type) return kNoNode;
  const auto [entry, is_new] = classes_.try_emplace(type);
  if (is_new) {
    entry->second.type = type;
    for (const CountMember& member : count_members_of(walk_.types(), *type)) entry->second.tallies.push_back({member});
  }
  if (entry->second.tallies.empty()) return kNoNode;
  append(targets_, {&entry->second, block});
  return static_cast<uint32_t>(targets_.size() - 1);
}

// A pointer may be an alias, which points at a member of the object or at any other block. So the object is the one at
// the end of the control block, or the one that the control block points at, or else the one that all pointers agree
// on.
void CountedPointers::find_object(Target& control, uint64_t address, const CountedPointerClass& pointer) {
  const NodeId block = walk_.heap().block_at(address);
  if (block == kNoNode || block == control.object) return;
  const trace::Block& whole = walk_.block(control.block);
  NativeType& declared = walk_.types().of(pointer.object);
  if (block == control.block) {
    Vtable* vtable = declared.has_vtable ? walk_.vtables().of_object(address) : nullptr;
    NativeType* type = vtable ? walk_.vtables().type(*vtable) : &declared;
    const uint64_t offset = address - (vtable ? vtable->base_offset : 0) - whole.address;
    if (!type || type->size == 0 || !block_fits(whole, round_up(offset + type->size, kWordSize))) return;
    control.object = block;
    walk_.types().set_header_size(walk_.types().id(*type), offset);
    return walk_.adopt({block, walk_.types().id(*type), type, whole.address + offset}, Trust::kLikely);
  }
  if (whole.size > control.its_class->type->size + kLargestDeleter || !walk_.object_in(block, address, &declared))
    return;

  bool is_known_to_control = false, knows_other_block = false;
  for (uint64_t slot = whole.address; slot + kWordSize <= whole.address + whole.size; slot += kWordSize) {
    const NodeId known = walk_.heap().block_at(walk_.word(slot));
    is_known_to_control |= known == block;
    knows_other_block |= known != kNoNode && known != control.block;
  }
  if (!is_known_to_control && knows_other_block) return;
  control.has_many_objects |= control.object != kNoNode;
  control.object = block;
  Contents derived = walk_.object_in(control.block, whole.address, control.its_class->type);
  if (!derived) derived = walk_.code_types().derived_object(control.block, whole.address, *control.its_class->type);
  control.has_custom_deleter = derived.type && has_deleter_of_program(walk_.types(), *derived.type);
}

bool CountedPointers::add(const Place& place, const CountedPointerClass& pointer) {
  Heap& heap = walk_.heap();
  const uint64_t slot = place.address + pointer.counter_offset;
  const uint64_t address = walk_.word(slot);
  const NodeId block = heap.block_at(address);
  if (block == kNoNode || slot % kWordSize != 0 || heap.is_explained(slot)) return false;
  if (index_.empty()) index_.resize(heap.blocks().size(), kNoNode);
  if (index_[block] == kNoNode) index_[block] = add_target(block, address, pointer);
  if (index_[block] == kNoNode) return false;

  Target& target = targets_[index_[block]];
  ++(pointer.is_weak ? target.weak : target.strong);
  target.in_blocks += !pointer.is_weak && place.trust != Trust::kGuess && place.owner < heap.blocks().size() &&
                      !walk_.count_checker().may_be_clearing(place.owner);
  append(pointers_, {place, &pointer, index_[block]});
  heap.explain(slot, kWordSize);
  if (pointer.object_offset) {
    const uint64_t object = walk_.word(place.address + *pointer.object_offset);
    heap.explain(place.address + *pointer.object_offset, kWordSize);
    // The object of a weak pointer may be gone.
    if (pointer.is_weak) return true;
    if (place.trust != Trust::kGuess) find_object(target, object, pointer);
    if (const NodeId node = heap.block_at(object); node != kNoNode && node != block)
      walk_.adopt_later(node, object, pointer.object, place.trust);
  }
  walk_.adopt_later(block, address, pointer.counter, place.trust);
  return true;
}

// A destroyed global or a moved-from local is a pointer too many, and one in a block without a type is one too few.
void CountedPointers::tally(const Target& target) {
  constexpr uint32_t kLargestSample = 1000;
  if (target.strong == 0 || target.its_class->targets == kLargestSample) return;
  ++target.its_class->targets;
  for (Tally& tally : target.its_class->tallies) {
    const uint64_t value = tally.member.value_in(walk_, walk_.block(target.block).address);
    const bool is_equal = value >= std::max(target.in_blocks, 1U) && value <= target.strong;
    tally.equal += is_equal;
    tally.equal_to_one += is_equal && value == 1;
    tally.too_small += value < target.in_blocks;
  }
}

// Many integers happen to be 1. So it is proven to be a count only by its name, or by agreeing with several different
// numbers of pointers.
void CountedPointers::choose_count(TargetClass& target_class) {
  constexpr uint32_t kEqualForEachStale = 16;
  std::pair<Proof, uint32_t> best = {Proof::kNone, 0};
  for (const Tally& tally : target_class.tallies) {
    if (tally.too_small * kEqualForEachStale > tally.equal) continue;
    const bool agrees = tally.equal * 2 > target_class.targets;
    const bool varies = tally.equal_to_one > 0 && tally.equal_to_one < tally.equal;
    const Proof proof = tally.member.is_named_as_count || (varies && tally.equal == target_class.targets)
                            ? Proof::kProven
                        : agrees ? Proof::kLikely
                                 : Proof::kNone;
    if (std::pair(proof, tally.equal) <= best) continue;
    best = {proof, tally.equal};
    target_class.count = tally.member;
  }
  target_class.proof = best.first;
}

// As with std::shared_ptr, the object's block carries the counts if they decide its life.
NodeId CountedPointers::tie_to_object(const Target& control) {
  Heap& heap = walk_.heap();
  TypeTable& types = walk_.types();
  const bool decides_life =
      !control.has_custom_deleter && !heap.counts(control.object) && index_[control.object] == kNoNode;
  const std::string name = types.name(*control.its_class->type) + (decides_life ? " control block" : " deleter");
  heap.set_type(control.block,
                types.id_without_layout(Language::kCpp, name,
                                        decides_life ? trace::TypeRole::kSideTable : trace::TypeRole::kStorage));
  heap.add_edge(control.block, 0, control.object, 0, Strength::kRaw);
  if (!decides_life) return control.block;
  heap.add_edge(control.object, 0, control.block, heap.catalog().intern("(control block)"), Strength::kRaw);
  return control.object;
}

void CountedPointers::add_counts(Target& target) {
  const Proof proof = target.its_class->proof;
  if (proof == Proof::kNone || target.strong == 0) return;
  const uint64_t address = walk_.block(target.block).address;
  const uint64_t value = target.its_class->count.value_in(walk_, address);
  // A count that is only guessed must not be reported as a missing release.
  if (value == 0 || value > (proof == Proof::kLikely ? target.strong : kLargestCount)) return;
  const auto count = static_cast<uint32_t>(value);

  // An object may hold a shared_ptr to itself for as long as its own count lasts. Any other block that has counts
  // already has them from this very integer.
  if (const Counted* known = walk_.count_checker().of_block(target.block); known || walk_.heap().counts(target.block)) {
    if (!known || known->control == address || known->node != target.block || proof != Proof::kProven) return;
    target.proof = proof;
    target.needs_checking = true;
    return walk_.count_checker().add_owners(target.block, count);
  }
  const bool may_be_pool = target.object == kNoNode && !walk_.object_in(target.block, address, target.its_class->type);
  if (may_be_pool) return;

  if (target.object == target.block || target.has_many_objects) target.object = kNoNode;
  target.proof = proof;
  target.counted = target.object != kNoNode ? tie_to_object(target) : target.block;
  // The CountChecker has nothing to decide if all pointers are fields of blocks, and their number equals the count.
  target.needs_checking =
      proof == Proof::kProven && (target.in_blocks != count || target.strong != count || target.weak != 0);
  if (!target.needs_checking) return walk_.heap().set_counts({.node = target.counted, .strong = count});
  walk_.count_checker().add(
      {.control = address, .node = target.counted, .strong = count, .weak = target.weak, .is_inferred = true});
}

void CountedPointers::add_edges(const Pointer& pointer) {
  const CountedPointerClass& its_class = *pointer.its_class;
  const Target& target = targets_[pointer.target];
  Place place = inside(pointer.place, its_class.counter_offset);
  place.may_own = !its_class.is_weak;
  if (target.needs_checking) {
    walk_.link_counted(place, *walk_.count_checker().of_block(target.block),
                       its_class.is_weak ? Strength::kWeak : Strength::kStrong);
  } else if (target.proof == Proof::kProven) {
    walk_.add_strong_edge(place, target.counted);
  } else if (target.proof == Proof::kLikely) {
    walk_.add_raw_edge(place, target.counted, place.may_own);
  } else if (target.block != place.owner) {
    walk_.add_raw_edge(place, target.block, walk_.may_own(place, target.block));
  }
  if (!its_class.object_offset) return;

  place = inside(pointer.place, *its_class.object_offset);
  const NodeId object = walk_.heap().block_at(walk_.word(place.address));
  const bool is_covered = target.proof != Proof::kNone && (object == target.object || its_class.is_weak);
  if (object != kNoNode && object != target.block && !is_covered) walk_.add_raw_edge(place, object, false);
}

void CountedPointers::settle() {
  for (const Target& target : targets_) tally(target);
  for (auto& [type, target_class] : classes_) choose_count(target_class);
  for (Target& target : targets_) add_counts(target);
  for (const Pointer& pointer : pointers_) add_edges(pointer);
  pointers_ = std::vector<Pointer>();
  targets_ = std::vector<Target>();
  index_ = std::vector<uint32_t>();
}

}  // namespace heapscope::readers::native
