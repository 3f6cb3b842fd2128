#include "readers/gobject/object_data.h"

#include <fmt/core.h>

#include <optional>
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

// Where the entries of one of GLib's own records lie, or nothing if it has none of these layouts:
//   {object, 32-bit count, entries}                    the closures, and the other two before the versions below
//   {32-bit count, entries}                            the toggle references, from GLib 2.80 on
//   {32-bit count, 32-bit capacity, pointer, entries}  the weak notifies, from GLib 2.86 on
std::optional<Range> entries_of_record(Heap& heap, const trace::Block& record, uint64_t object, uint64_t entry_size) {
  constexpr uint64_t kLongHead = 2 * kWordSize;
  const bool starts_with_object = word_at(heap, record.address) == object;
  const uint64_t count = half_word_at(heap, record.address + (starts_with_object ? kWordSize : 0));
  const uint64_t capacity = half_word_at(heap, record.address + 4);
  const bool has_capacity = count <= capacity && block_fits(record, kLongHead + capacity * entry_size);
  const uint64_t head = starts_with_object || has_capacity ? kLongHead : kWordSize;
  if (head + count * entry_size > record.size || !block_fits(record, head + round_down(record.size - head, entry_size)))
    return std::nullopt;
  if (head == kWordSize && (count == 0 || entry_size == kWordSize)) return std::nullopt;
  return Range{record.address + head, record.address + head + count * entry_size};
}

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

  const Range entries = own_list(object, list);
  for (uint64_t at = entries.begin; at < entries.end; at += sizeof(Datum)) {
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

void ObjectData::report_unknown_layouts() const {
  lists_.report(heap_);
  for (const auto& [kind, check] : records_) check.report(heap_);
}

// Claims the object's list, and returns its entries.
Range ObjectData::own_list(const Instance& object, uint64_t list) {
  const NodeId node = heap_.block_at(list);
  if (node == kNoNode) return {};
  const trace::Block& block = heap_.blocks()[node];
  const uint64_t count = half_word_at(heap_, list), capacity = half_word_at(heap_, list + 4);
  const uint64_t first = list + kWordSize, used_end = first + count * sizeof(Datum);
  const uint64_t end = first + capacity * sizeof(Datum), block_end = block.address + block.size;
  if (!lists_.count(block.address == list && count <= capacity && end <= block_end)) return {};
  own_storage(heap_, object.node, object.address + kDataOffset, node, storage_);
  heap_.explain(used_end, end - used_end);

  // From GLib 2.84 on, a long list ends with a hash table that points back at its entries.
  const NodeId index =
      block_fits(block, end + kWordSize - list) ? block_starting_at(heap_, word_at(heap_, end)) : kNoNode;
  if (containers_.take_hash_table(index)) heap_.add_edge(node, end, index, 0, Strength::kStrong);
  return {first, used_end};
}

// Claims a record of the object's that has entries of this size, and returns them.
Range ObjectData::own_record(const Instance& object, uint64_t slot, Key key, uint64_t entry_size) {
  const NodeId node = block_starting_at(heap_, word_at(heap_, slot));
  const std::optional<Range> entries =
      node != kNoNode ? entries_of_record(heap_, heap_.blocks()[node], object.address, entry_size) : std::nullopt;
  LayoutCheck& check = records_
                           .try_emplace(key.kind, "GObject's records of weak references and closures",
                                        "such a reference may count as an owner")
                           .first->second;
  if (!check.count(entries.has_value())) return {};
  own_whole_storage(heap_, object.node, slot, node, storage_, key.field);
  return *entries;
}

// Each entry is {function, argument}. That of a weak pointer has the pointer's address. Returns the weak ones' number.
uint32_t ObjectData::read_callbacks(const Instance& object, uint64_t slot, Key key) {
  constexpr uint64_t kEntrySize = 16;
  const Range entries = own_record(object, slot, key, kEntrySize);
  for (uint64_t entry = entries.begin; entry < entries.end; entry += kEntrySize) {
    const uint64_t argument = word_at(heap_, entry + kWordSize);
    if (function_at(heap_, word_at(heap_, entry)) != "g_nullify_pointer") {
      heap_.add_edge(heap_.block_at(entry), entry + kWordSize, heap_.block_at(argument), 0, Strength::kUnowned);
    } else if (word_at(heap_, argument) == object.address) {
      weak_slots_[argument] = {&object, true};
    }
  }
  return key.kind == Kind::kWeakNotifies ? entries.size() / kEntrySize : 0;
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
        count += weak_slots_.try_emplace(location, WeakSlot{&object}).second;
        heap_.explain(slot, kWordSize);
      } else if (is_walked(block) && slot > block.address) {
        // A list's link, or the address of the array, is the second word. What follows may be stale.
        if (slot == block.address + kWordSize) pending.push_back(block_starting_at(heap_, location));
        break;
      } else {
        pending.push_back(block_starting_at(heap_, location));
      }
    }
  }
  return count;
}

void ObjectData::read_closures(const Instance& object, uint64_t slot, Key key) {
  const Range entries = own_record(object, slot, key, kWordSize);
  for (uint64_t entry = entries.begin; entry < entries.end; entry += kWordSize) {
    const uint64_t closure = word_at(heap_, entry);
    watched_.emplace(closure, object.address);
    heap_.add_edge(heap_.block_at(entry), entry, heap_.block_at(closure), 0, Strength::kUnowned);
  }
}

}  // namespace heapscope::readers::gobject
