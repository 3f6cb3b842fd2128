#include "readers/gobject/object_data.h"

#include <fmt/core.h>

#include <tuple>

#include "readers/common/reader.h"

namespace heapscope::readers::gobject {
namespace {

using trace::kNoNode;
using trace::Strength;

constexpr uint64_t kRefCountOffset = 8, kDataOffset = 16;
constexpr uint64_t kFlagBits = 7, kIsFloating = 2;  // in the pointer to the list

// A list is a 32-bit count and capacity, and then these.
struct Datum {
  uint32_t quark;
  uint64_t value, destroy;
};

constexpr uint64_t kRecordHeadSize = 16;  // {object, 32-bit count}

}  // namespace

ObjectData::Key ObjectData::key_of(uint32_t quark) {
  static constexpr std::tuple<std::string_view, Kind, std::string_view> kOwnKeys[] = {
      {"GObject-weak-references", Kind::kWeakNotifies, "(weak notify)"},
      {"GObject-weak-notifies", Kind::kWeakNotifies, "(weak notify)"},
      {"GObject-weak-locations", Kind::kWeakLocations, "(weak references)"},
      {"GObject-toggle-references", Kind::kToggles, "(toggle reference)"},
      {"GObject-closure-array", Kind::kClosures, "(watched closures)"}};
  const auto [entry, is_new] = keys_.try_emplace(quark);
  if (!is_new) return entry->second;
  const std::string name = glib_.public_quark_name(quark);
  for (const auto& [text, kind, field] : kOwnKeys) {
    if (name == text) return entry->second = {kind, heap_.catalog().intern(field)};
  }
  return entry->second = {Kind::kProgram, heap_.catalog().intern(fmt::format("data \"{}\"", name))};
}

void ObjectData::read(const Instance& object) {
  if (storage_ == 0) storage_ = storage_type(heap_.catalog(), kLanguage, "GObject data");
  const uint64_t pointer = word_at(heap_, object.address + kDataOffset), list = pointer & ~kFlagBits;
  trace::Counts counts{.node = object.node,
                       .strong = half_word_at(heap_, object.address + kRefCountOffset),
                       .manual = true,
                       .floating = (pointer & kIsFloating) != 0};
  if (counts.strong == 0) counts.state = trace::ObjectState::kDeinitialising;

  const uint64_t count = half_word_at(heap_, list), first = list + kWordSize, end = first + count * sizeof(Datum);
  const NodeId node = block_starting_at(heap_, list, end - list);
  if (node != kNoNode) {
    own_storage(heap_, object.node, object.address + kDataOffset, node, storage_);
    heap_.explain(end, list + heap_.blocks()[node].size - end);
  }
  for (uint64_t at = first; node != kNoNode && at < end; at += sizeof(Datum)) {
    const Datum datum = heap_.read<Datum>(at).value_or(Datum{});
    const uint64_t slot = at + offsetof(Datum, value);
    const NodeId target = heap_.block_at(datum.value);
    if (target == kNoNode) continue;
    const Key key = key_of(datum.quark);
    if (key.kind == Kind::kProgram) {
      heap_.add_edge(object.node, slot, target, key.field,
                     datum.destroy != 0 ? instances_.strength(glib_, datum.value, datum.destroy) : Strength::kUnowned);
    } else if (key.kind == Kind::kWeakLocations) {
      counts.weak += read_weak_locations(object, datum.value);
    } else if (key.kind == Kind::kClosures) {
      read_closures(object, slot, key);
    } else {
      counts.weak += read_callbacks(object, slot, key);
    }
  }
  heap_.set_counts(counts);
}

// Claims a record of the object's that has entries of this size, or gives kNoNode.
NodeId ObjectData::own_record(const Instance& object, uint64_t slot, Key key, uint64_t entry_size) {
  const uint64_t record = word_at(heap_, slot);
  const NodeId node =
      block_starting_at(heap_, record, kRecordHeadSize + half_word_at(heap_, record + kWordSize) * entry_size);
  if (node == kNoNode || word_at(heap_, record) != object.address) return kNoNode;
  own_whole_storage(heap_, object.node, slot, node, storage_, key.field);
  return node;
}

// Each entry is {function, argument}. That of a weak pointer has the pointer's address. Returns the weak ones' number.
uint32_t ObjectData::read_callbacks(const Instance& object, uint64_t slot, Key key) {
  constexpr uint64_t kEntrySize = 16;
  const NodeId node = own_record(object, slot, key, kEntrySize);
  if (node == kNoNode) return 0;
  const uint64_t record = heap_.blocks()[node].address;
  const uint32_t count = half_word_at(heap_, record + kWordSize);
  for (uint64_t index = 0; index < count; index++) {
    const uint64_t entry = record + kRecordHeadSize + index * kEntrySize, argument = word_at(heap_, entry + kWordSize);
    if (function_at(heap_, word_at(heap_, entry)) != "g_nullify_pointer") {
      heap_.add_edge(node, entry + kWordSize, heap_.block_at(argument), 0, Strength::kUnowned);
    } else if (word_at(heap_, argument) == object.address) {
      weak_slots_[argument] = &object;
    }
  }
  return key.kind == Kind::kWeakNotifies ? count : 0;
}

// The record is a list or an array, depending on the version. Either way its blocks hold only each other's addresses
// and those of the GWeakRefs, each of which holds the object's address, with a lock in its lowest bit.
uint32_t ObjectData::read_weak_locations(const Instance& object, uint64_t record) {
  uint32_t count = 0;
  for (std::vector<NodeId> pending{block_starting_at(heap_, record)}; !pending.empty();) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (node == kNoNode || glib_.maker_of(node) == Glib::Maker::kOther || !heap_.claim(node)) continue;
    heap_.set_type(node, storage_);
    const trace::Block& block = heap_.blocks()[node];
    for (uint64_t slot = block.address; slot + kWordSize <= block.address + block.size; slot += kWordSize) {
      const uint64_t location = word_at(heap_, slot);
      if ((word_at(heap_, location) & ~uint64_t{1}) == object.address) {
        count += weak_slots_.try_emplace(location, &object).second;
        heap_.explain(slot, kWordSize);
      } else {
        pending.push_back(block_starting_at(heap_, location));
      }
    }
  }
  return count;
}

void ObjectData::read_closures(const Instance& object, uint64_t slot, Key key) {
  const NodeId node = own_record(object, slot, key, kWordSize);
  if (node == kNoNode) return;
  const uint64_t record = heap_.blocks()[node].address;
  for (uint64_t index = 0; index < half_word_at(heap_, record + kWordSize); index++) {
    const uint64_t entry = record + kRecordHeadSize + index * kWordSize, closure = word_at(heap_, entry);
    watched_.emplace(closure, object.address);
    heap_.add_edge(node, entry, heap_.block_at(closure), 0, Strength::kUnowned);
  }
}

}  // namespace heapscope::readers::gobject
