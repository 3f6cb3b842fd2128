#include "readers/python/bindings.h"

#include "names/type_names.h"
#include "readers/python/all_edges.h"
#include "symbols/demangle.h"

namespace heapscope::readers::python {

// After the head come the object's address and two words for its holder, or else the address of an array of those.
Bindings::Value Bindings::value_of_pybind11(const Object& instance) {
  constexpr uint64_t kFlags = 48, kIsOwned = 1, kIsSimple = 2, kHasHolder = 4;
  const uint64_t flags = objects_.word(instance.address + kFlags);
  uint64_t slot = instance.address + cpython::kObjectHeadSize;
  if ((flags & kIsSimple) == 0) {
    const NodeId array = heap_.block_at(objects_.word(slot));
    if (array == kNoNode || !heap_.claim(array)) return {};
    heap_.set_type(array, storage_type(heap_.catalog(), kLanguage, "pybind11 holders"));
    heap_.add_edge(instance.node, slot, array, 0, Strength::kStrong);
    slot = objects_.word(slot);
  }
  const bool has_holder = (flags & kIsSimple) == 0 || (flags & kHasHolder) != 0;
  const bool is_shared = has_holder && heap_.block_at(objects_.word(slot + 2 * kWordSize)) != kNoNode &&
                         objects_.word(slot + 2 * kWordSize) != objects_.word(slot);
  const Value value = {slot, objects_.word(slot), has_holder && (flags & kIsOwned) != 0, is_shared};
  if (objects_.word(slot + kWordSize) == value.address && !is_shared) heap_.explain(slot + kWordSize, kWordSize);
  return value;
}

// After the head comes the offset of the object, or of a pointer to it.
Bindings::Value Bindings::value_of_nanobind(const Object& instance) const {
  constexpr uint32_t kState = 3, kIsReady = 2, kIsDirect = 4, kIsInternal = 8, kIsDeleted = 32;
  const uint64_t field = instance.address + cpython::kObjectHeadSize;
  const uint64_t place = instance.address + heap_.read<int32_t>(field).value_or(0);
  const uint32_t flags = half_word_at(heap_, field + sizeof(int32_t));
  if ((flags & kState) != kIsReady) return {};
  heap_.explain(field, kWordSize);
  if ((flags & kIsDirect) == 0) return {place, objects_.word(place), (flags & kIsDeleted) != 0};
  return {0, place, (flags & (kIsInternal | kIsDeleted)) != 0};
}

std::string Bindings::name_in_type_info(uint64_t address) const {
  const auto is_static = [&](uint64_t pointer) { return heap_.module_at(pointer) != nullptr; };
  if (!is_static(address) || !is_static(objects_.word(address)) || !is_static(objects_.word(address + kWordSize)))
    return "";
  const std::string mangled = heap_.read_string(objects_.word(address + kWordSize));
  return symbols::demangle_type(std::string_view(mangled).substr(mangled.starts_with('*')));
}

// pybind11 has a record for each class, which starts with the type object and the std::type_info.
void Bindings::find_records_of_pybind11() {
  for (NodeId node = 0; node < heap_.blocks().size(); ++node) {
    const trace::Block& block = heap_.blocks()[node];
    if (heap_.is_claimed(node) || block.size < 2 * kWordSize) continue;
    const Class* bound = objects_.classes().at(objects_.word(block.address));
    if (bound == nullptr || bound->kind != Kind::kPybind11) continue;
    if (std::string name = name_in_type_info(objects_.word(block.address + kWordSize)); !name.empty())
      cpp_names_[bound->address] = std::move(name);
  }
}

// nanobind keeps its record at the end of the type object.
const std::string& Bindings::cpp_name(const Class& its_class) {
  if (its_class.kind == Kind::kPybind11 && !std::exchange(has_records_, true)) find_records_of_pybind11();
  for (const uint64_t type : its_class.lineage) {
    if (const auto known = cpp_names_.find(type); known != cpp_names_.end()) return known->second;
    if (its_class.kind == Kind::kNanobind) break;
  }
  std::string& name = cpp_names_[its_class.address];
  const uint64_t end = its_class.kind == Kind::kNanobind ? objects_.at(its_class.address).end : 0;
  for (uint64_t slot = its_class.address + objects_.word(objects_.interpreter.metaclass + cpython::kTypeBasicSize);
       slot < end && name.empty(); slot += kWordSize) {
    name = name_in_type_info(objects_.word(slot));
  }
  return name;
}

void Bindings::read(native::Walk& walk, const Object& instance) {
  const Value value = instance.is(Kind::kPybind11) ? value_of_pybind11(instance) : value_of_nanobind(instance);
  if (value.address == 0) return;
  value_of_instance_[instance.node] = value.address;
  const NodeId block = heap_.block_at(value.address);
  if (block == kNoNode || value.is_shared) return;
  const std::string& name = cpp_name(*instance.its_class);
  native::NativeType* declared = name.empty() ? nullptr : walk.types().named(name);
  if (block == instance.node) {
    native::Vtable* vtable = declared && declared->has_vtable ? walk.vtables().of_object(value.address) : nullptr;
    native::NativeType* type = vtable != nullptr ? walk.vtables().type(*vtable) : declared;
    if (type != nullptr && type->size <= instance.end - value.address) walk.read_later({block, value.address}, *type);
    return;
  }

  const NodeId holder = value.slot != 0 ? heap_.block_at(value.slot) : instance.node;
  if (value.is_owned) owning_edge_[block] = heap_.added_edges().size();
  heap_.add_edge(holder, value.slot, block, 0, Strength::kRaw, value.is_owned ? trace::kMayOwn : 0);
  if (!value.is_owned) return;
  native::Contents contents = walk.object_in(block, value.address, declared);
  if (!contents && declared == nullptr && !name.empty() && heap_.blocks()[block].address == value.address)
    contents = {block, walk.types().id_without_layout(native::Language::kCpp, names::tidy_cpp_name(name))};
  walk.adopt(contents, native::Trust::kCertain);
}

// The slot is a table's key. In pybind11 a vector of objects follows it. In nanobind a list does, whose entries are a
// function, its argument and the next entry; without a function, the argument is an object.
bool Bindings::read_patients(const Object& nurse, uint64_t slot) {
  const uint64_t first = objects_.word(slot + kWordSize);
  std::vector<uint64_t> patients;
  if (nurse.is(Kind::kPybind11)) {
    const uint64_t count = (objects_.word(slot + 2 * kWordSize) - first) / kWordSize;
    const NodeId vector = block_starting_at(heap_, first);
    if (vector == kNoNode || !block_fits(heap_.blocks()[vector], objects_.word(slot + 3 * kWordSize) - first) ||
        !objects_.lies_in_one_piece(first, count, kWordSize)) {
      return false;
    }
    for (uint64_t index = 0; index < count; ++index) patients.push_back(first + index * kWordSize);
  } else {
    absl::flat_hash_set<uint64_t> seen;
    for (uint64_t entry = first; entry != 0; entry = objects_.word(entry + 2 * kWordSize)) {
      const NodeId node = block_starting_at(heap_, entry);
      if (node == kNoNode || heap_.is_claimed(node) || !block_fits(heap_.blocks()[node], 3 * kWordSize) ||
          !seen.insert(entry).second) {
        return false;
      }
      for (const uint64_t field : {entry, entry + kWordSize}) {
        if (objects_.at(objects_.word(field))) patients.push_back(field);
      }
    }
  }
  if (patients.empty() ||
      !std::ranges::all_of(patients, [&](uint64_t one) { return !!objects_.at(objects_.word(one)); }))
    return false;
  for (const uint64_t patient : patients) {
    borrowed_.insert(patient);
    heap_.add_edge(nurse.node, 0, objects_.at(objects_.word(patient)).node, objects_.name("(keep_alive)"),
                   Strength::kRaw, trace::kMayOwn);
  }
  return true;
}

void Bindings::settle_tables(ScannedEdges& scanned) {
  if (value_of_instance_.empty()) return;
  std::vector<std::pair<NodeId, uint64_t>> mentions;
  for_each_edge(heap_, scanned, [&](NodeId from, const trace::Edge& edge, uint64_t slot) {
    const bool is_in_table = from < heap_.blocks().size() && !objects_.in_block(from);
    if (is_in_table && is_unproven(edge) && (edge.flags & trace::kMayOwn) == 0 && value_of_instance_.contains(edge.to))
      mentions.emplace_back(edge.to, slot);
  });
  for (const auto& [node, slot] : mentions) {
    const Object instance = objects_.in_block(node);
    if (objects_.word(slot) != instance.address) continue;
    if (objects_.word(slot - kWordSize) == value_of_instance_[node]) {
      borrowed_.insert({slot - kWordSize, slot});
    } else if (!borrowed_.contains(slot) && read_patients(instance, slot)) {
      borrowed_.insert(slot);
    }
  }
  for_each_edge(heap_, scanned, [&](NodeId, trace::Edge& edge, uint64_t slot) {
    if (is_unproven(edge) && borrowed_.contains(slot)) edge.strength = Strength::kWeak;
  });
}

void Bindings::settle_owners(ScannedEdges& scanned) {
  if (owning_edge_.empty()) return;
  for_each_edge(heap_, scanned, [&](NodeId from, const trace::Edge& edge, uint64_t slot) {
    const auto found = owning_edge_.find(edge.to);
    if (found == owning_edge_.end() || &edge == &heap_.edit_added_edge(found->second) || from == edge.to) return;
    if (!is_transient(heap_, from, slot) && edge.strength != Strength::kWeak && !value_of_instance_.contains(from))
      owning_edge_.erase(found);
  });
  for (const auto& [block, index] : owning_edge_) {
    if (heap_.counts(block) == nullptr) heap_.edit_added_edge(index).strength = Strength::kStrong;
  }
}

}  // namespace heapscope::readers::python
