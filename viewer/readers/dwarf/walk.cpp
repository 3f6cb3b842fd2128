#include "readers/dwarf/walk.h"

#include <algorithm>

namespace heapscope::readers::native {

// An allocator seldom adds this much to a small block. Where it seems to have, the block may hold something else.
constexpr uint64_t kUsualRounding = 16;

Walk::Walk(Heap& heap, TypeTable& types, FieldPaths& paths, const StackTypes& stacks)
    : heap_(heap),
      types_(types),
      paths_(paths),
      stacks_(stacks),
      vtables_(heap, types),
      threads_(heap),
      count_checker_(heap, threads_) {}

uint64_t Walk::number(uint64_t address, uint64_t size) {
  uint64_t value = 0;
  const std::span<std::byte> into = std::as_writable_bytes(std::span(&value, 1)).first(std::min(size, kWordSize));
  if (const uint64_t at = address - kKeptValues; at < kept_values_.size() && into.size() <= kept_values_.size() - at) {
    std::copy_n(&kept_values_[at], into.size(), into.begin());
  } else {
    heap_.read(address, into);
  }
  return value;
}

uint64_t Walk::keep_value(std::span<const std::byte> bytes, uint64_t size) {
  const uint64_t at = kept_values_.size();
  kept_values_.insert(kept_values_.end(), bytes.begin(), bytes.end());
  kept_values_.resize(at + round_up(std::min(size, kPageSize), kWordSize));
  return kKeptValues + at;
}

NodeId Walk::unclaimed_block(uint64_t address, uint64_t size) const {
  NodeId node = block_starting_at(address);
  return node != kNoNode && block_fits(block(node), size) && !heap_.is_claimed(node) ? node : kNoNode;
}

Contents Walk::object_in(NodeId node, uint64_t address, NativeType* declared) {
  if (node == kNoNode) return {};
  const trace::Block& target = block(node);
  bool may_have_vtable =
      !declared || declared->has_vtable || (declared->size == 0 && declared->language == Language::kCpp);
  if (Vtable* vtable = may_have_vtable && target.size >= kWordSize ? vtables_.of_object(address) : nullptr) {
    if (address - vtable->base_offset != target.address) return {};
    if (vtable->base_offset != 0) vtable = vtables_.of_object(target.address);
    if (!vtable) return {};
    NativeType* type = vtables_.type(*vtable);
    if (type ? !block_fits(target, type->size) : slabs_.is_more_than_one_object(target)) return {};
    return {node, vtables_.id(*vtable), type, target.address, std::nullopt, true};
  }
  if (!declared || declared->size == 0 || declared->has_vtable || address != target.address) return {};
  bool fits = block_fits(target, declared->size) || (declared->has_flexible_end && declared->size < target.size);
  return fits ? Contents{node, types_.id(*declared), declared, address} : Contents{};
}

// new[] keeps the count before the elements if they have a destructor.
Contents Walk::array_at(uint64_t address, NativeType& element) {
  NodeId node = heap_.block_at(address);
  if (node == kNoNode || element.size == 0) return {};
  uint64_t header = address - block(node).address;
  if (header > block(node).size || (header != 0 && header != std::max(kWordSize, types_.alignment(element)))) return {};
  const uint64_t room = (block(node).size - header) / element.size;
  const uint64_t count = header != 0 ? word(address - kWordSize) : room;
  if (count > room || (header == 0 && count == 0 && is_walked(block(node))) ||
      !block_fits(block(node), header + count * element.size))
    return {};
  return {node, types_.array_id(element), &element, address, count};
}

bool Walk::claim(const Contents& contents) {
  if (!contents || !heap_.claim(contents.block)) return false;
  heap_.set_type(contents.block, contents.id);
  return true;
}

void Walk::read_later(const Contents& contents, Trust trust) {
  if (!contents.type) return;
  // Values of many sizes fit a walked block, so a dangling pointer is seldom detected.
  if (is_walked(block(contents.block)) && !contents.is_from_vtable) trust = std::max(trust, Trust::kLikely);
  Place place{contents.block, contents.address, 0, trust};
  contents.count ? read_elements_later(place, *contents.type, *contents.count) : read_later(place, *contents.type);
}

void Walk::adopt_later(NodeId node, uint64_t address, const Die& pointee, Trust trust) {
  if (!pointee || heap_.is_claimed(node)) return;
  // A pointer into a container's storage says nothing about the rest of it.
  if (stack_type(node).kind == StackType::Kind::kStorage) return;
  schedule({Job::Kind::kPointee, {node, address, 0, std::max(trust, Trust::kLikely)}, &types_.of(pointee)});
}

bool Walk::is_plausible(const Contents& contents) {
  constexpr uint64_t kElementsChecked = 4;
  const Shape* shape = contents.type ? types_.shape(*contents.type) : nullptr;
  for (uint64_t index = 0; shape && index < std::min(contents.count.value_or(1), kElementsChecked); ++index) {
    if (!shape->is_plausible(*this, contents.address + index * contents.type->size)) return false;
  }
  return true;
}

bool Walk::has_room_for_two(const Contents& object) const {
  return !object.is_from_vtable && !object.type->has_flexible_end && block(object.block).size >= 2 * object.type->size;
}

// A raw pointer may dangle, and in C it often points at the header of something larger. So the block must have the
// type's size; taking it for an array is the last resort.
void Walk::adopt_pointee(const Job& job) {
  NodeId node = job.place.owner;
  if (heap_.is_claimed(node)) return;
  Contents object = object_in(node, job.place.address, job.type);
  if (!object) object = code_types_.derived_object(node, job.place.address, *job.type);
  if (!object || has_room_for_two(object) || !is_plausible(object)) {
    slabs_.note_pointer(node, job.place.address, *job.type);
    return arrays_.push(job, true);
  }
  // This is put off until the other pointers into the block are known.
  if (!object.is_from_vtable && object.type->has_flexible_end && Slabs::may_be_slab(block(node)))
    return arrays_.push(job, true);
  const bool has_surplus = !object.is_from_vtable && !object.type->has_flexible_end && is_walked(block(node)) &&
                           block(node).size - object.type->size >= kUsualRounding;
  const bool is_doubtful = has_surplus || (!object.is_from_vtable && stack_type(node).kind == StackType::Kind::kArray);
  adopt(object, is_doubtful ? Trust::kGuess : job.place.trust);
}

void Walk::adopt_pointee_array(const Job& job) {
  if (heap_.is_claimed(job.place.owner)) return;
  if (const Contents object =
          job.type->has_flexible_end ? object_in(job.place.owner, job.place.address, job.type) : Contents{}) {
    if (is_plausible(object) && !slabs_.is_kept_as_bytes(object.block)) adopt(object, job.place.trust);
    return;
  }
  Contents array = array_at(job.place.address, *job.type);
  if (!array || !is_plausible(array)) return;
  bool is_from_new = array.address != block(array.block).address;
  if (!is_from_new && slabs_.is_mixed(array.block, *job.type)) return;
  adopt(array, is_from_new ? job.place.trust : Trust::kGuess);
}

void Walk::read_element(const Place& place, const Shape& shape, uint64_t index) {
  shape.read(*this, {place.owner, place.address, paths_.with_index(place.path, index), place.trust, place.may_own});
}

void Walk::read_later(const Place& place, NativeType& type) {
  if (types_.shape(type)) schedule({Job::Kind::kObject, place, &type});
}

void Walk::read_elements_later(const Place& place, NativeType& element, uint64_t count, uint64_t first) {
  if (count > 0 && types_.shape(element)) schedule({Job::Kind::kElements, place, &element, count, first});
}

// A move in Rust leaves the old variable as it was, so a local owns only what nothing else does.
bool Walk::take_ownership_for_local(NodeId block) {
  if (has_owner_.empty()) {
    has_owner_.resize(heap_.blocks().size());
    for (const AddedEdge added : heap_.added_edges()) {
      if (added.edge.strength == Strength::kStrong) has_owner_[added.edge.to] = true;
    }
  }
  if (block == kNoNode || has_owner_[block]) return false;
  has_owner_[block] = true;
  return true;
}

void Walk::link(const Place& place, uint64_t slot, NodeId to, Strength strength) {
  if (slot != 0 && heap_.is_explained(slot) && !heap_.is_declared(slot)) return;
  if (strength == Strength::kStrong && is_in_local(heap_, place) && !take_ownership_for_local(to)) {
    strength = Strength::kRaw;
  }
  heap_.add_edge(place.owner, slot, to, paths_.field(place.path),
                 place.trust == Trust::kGuess ? Strength::kRaw : strength);
}

void Walk::link_raw(const Place& place, const Die& pointee) {
  uint64_t target = word(place.address);
  NodeId node = heap_.block_at(target);
  const bool is_aligned = place.address % kWordSize == 0;
  if (node == kNoNode) return;
  if (node == place.owner) return heap_.explain(place.address, is_aligned ? kWordSize : 0);
  if (!is_aligned || !heap_.is_explained(place.address) || heap_.is_declared(place.address))
    add_raw_edge(place, node, may_own(place, node));
  adopt_later(node, target, pointee, place.trust);
}

// A class makes what it owns, or is given it later; a pointer to an older block is most often the way back to an owner.
// A container's storage is renewed as it grows, so its age says nothing.
bool Walk::may_own(const Place& place, NodeId block) const {
  if (!place.may_own || place.owner >= heap_.blocks().size() || heap_.counts(block) || is_walked(this->block(block)))
    return false;
  const trace::Block& holder = this->block(place.owner);
  return was_allocated_before(holder, this->block(block)) ||
         heap_.catalog().types[holder.type].role == trace::TypeRole::kStorage;
}

void Walk::add_raw_edge(const Place& place, NodeId to, bool may_own) {
  // A pointer in a packed struct shares its words with other fields, so it explains none.
  heap_.add_edge(place.owner, place.address % kWordSize == 0 ? place.address : 0, to, paths_.field(place.path),
                 Strength::kRaw, may_own ? trace::kMayOwn : 0);
}

void Walk::link_counted(const Place& place, const Counted& counted, Strength strength) {
  count_checker_.refer(place, paths_.field(place.path), counted, strength);
}

void Walk::link_with_deleter(const Place& place, const Contents& contents) {
  if (place.trust == Trust::kGuess) return link_raw(place);
  count_checker_.own_if_unshared(place, paths_.field(place.path), contents.block);
  adopt(contents, Trust::kLikely);
}

void Walk::own_storage(const Place& container, uint64_t slot, NodeId storage, trace::TypeId id) {
  link(container, slot, storage, Strength::kStrong);
  if (heap_.claim(storage)) heap_.set_type(storage, id);
}

void Walk::mark_unused(Trust trust, Range range) {
  uint64_t begin = round_up(range.begin, kWordSize);
  uint64_t end = round_down(range.end, kWordSize);
  if (trust == Trust::kCertain && begin < end && !threads_.point_into(range)) heap_.explain(begin, end - begin);
}

void Walk::read_elements(const Job& job) {
  const Shape& shape = *types_.shape(*job.type);
  const uint64_t begin = job.place.address, size = job.type->size;
  uint64_t index = 0;
  const auto read_part = [&](Range part) {
    for (index = std::max(index, (part.begin - begin) / size); begin + index * size < part.end; ++index) {
      read_element(inside(job.place, index * size), shape, job.first + index);
    }
  };
  // A huge array is often mostly untouched.
  constexpr uint64_t kHugeArray = 1 << 20;
  const Range whole = {begin, begin + job.count * size};
  if (whole.size() == 0) return;
  if (whole.size() < kHugeArray) return read_part(whole);
  for (const Range part : heap_.memory().written_parts(whole)) read_part(part);
}

void Walk::read(const Job& job) {
  if (job.kind == Job::Kind::kPointee) {
    adopt_pointee(job);
  } else if (job.kind == Job::Kind::kObject) {
    types_.shape(*job.type)->read(*this, job.place);
  } else {
    read_elements(job);
  }
}

void Walk::schedule(const Job& job) {
  const bool is_cached = !is_large_heap() || heap_.memory().is_cached(job.place.address);
  jobs_[static_cast<size_t>(job.place.trust)].push(job, is_cached);
}

void Walk::run(Trust least) {
  for (;;) {
    auto last = jobs_.begin() + static_cast<size_t>(least) + 1;
    auto waiting = std::find_if(jobs_.begin(), last, [](const SweepQueue<Job>& jobs) { return !jobs.empty(); });
    bool is_idle = waiting == last;
    if (is_idle && (least != Trust::kGuess || arrays_.empty())) break;
    const Job job = (is_idle ? arrays_ : *waiting).pop();
    is_idle ? adopt_pointee_array(job) : read(job);
  }
  if (least == Trust::kGuess) counted_pointers_.settle();
}

void Walk::run_cached() {
  SweepQueue<Job>& certain = jobs_[static_cast<size_t>(Trust::kCertain)];
  while (certain.has_any_cached()) read(certain.pop());
}

}  // namespace heapscope::readers::native
