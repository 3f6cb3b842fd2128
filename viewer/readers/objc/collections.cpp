#include "readers/objc/collections.h"

#include <algorithm>
#include <array>
#include <utility>

#include "readers/common/layout_check.h"

namespace heapscope::readers::objc {

using trace::kNoNode;
using trace::Strength;

uint64_t Instance::slot(std::string_view ivar) const {
  const Ivar* found = type != nullptr ? type->ivar(ivar) : nullptr;
  return found != nullptr ? address + found->offset : 0;
}

Collections::Method Collections::method_for(const Class& type) {
  struct Known {
    std::string_view name;
    Method method;
    std::array<std::string_view, 3> ivars;  // those that the method needs
  };
  static constexpr Known kMethods[] = {
      {"GSArray", &Collections::read_array, {"_contents_array", "_count"}},
      {"GSMutableArray", &Collections::read_array, {"_contents_array", "_count"}},
      {"GSOrderedSet", &Collections::read_ordered_set, {"array", "map"}},
      {"GSMutableOrderedSet", &Collections::read_ordered_set, {"array", "map"}},
      {"GSDictionary", &Collections::read_dictionary, {"map"}},
      {"GSMutableDictionary", &Collections::read_dictionary, {"map"}},
      {"GSSet", &Collections::read_set, {"map"}},
      {"GSMutableSet", &Collections::read_set, {"map"}},
      {"GSCountedSet", &Collections::read_set, {"map"}},
      {"NSConcreteMapTable", &Collections::read_map_table, {"zone", "nodeChunks"}},
      {"NSConcreteHashTable", &Collections::read_map_table, {"zone", "nodeChunks"}},
      {"NSAutoreleasePool", &Collections::read_pool, {"_released_head"}},
      {"GSMutableString", &Collections::read_string, {"_contents", "_count", "_flags"}},
      {"NSInvocation", &Collections::read_invocation, {"_target", "_targetRetained"}},
      {"OFConcreteArray", &Collections::read_objfw_array, {"_array"}},
      {"OFConcreteMutableArray", &Collections::read_objfw_array, {"_array"}},
      {"OFConcreteDictionary", &Collections::read_objfw_table_owner, {"_mapTable"}},
      {"OFConcreteMutableDictionary", &Collections::read_objfw_table_owner, {"_mapTable"}},
      {"OFConcreteSet", &Collections::read_objfw_table_owner, {"_mapTable"}},
      {"OFConcreteMutableSet", &Collections::read_objfw_table_owner, {"_mapTable"}},
      {"OFConcreteCountedSet", &Collections::read_objfw_table_owner, {"_mapTable"}},
      {"OFList", &Collections::read_objfw_list, {"_firstListItem"}},
  };
  const auto has_ivar = [&](std::string_view name) { return name.empty() || type.ivar(name) != nullptr; };
  for (const auto& [name, method, ivars] : kMethods) {
    if (!type.is_a(name)) continue;
    LayoutCheck check(std::string(name) + "'s objects", "what they hold is found only by a scan");
    const bool fits = check.count(std::all_of(ivars.begin(), ivars.end(), has_ivar));
    check.report(heap_);
    return fits ? method : nullptr;
  }
  return nullptr;
}

void Collections::read(const Instance& instance) {
  const auto [entry, is_new] = methods_.try_emplace(instance.type);
  if (is_new) entry->second = method_for(*instance.type);
  if (entry->second != nullptr) (this->*entry->second)(instance);
}

trace::TypeId Collections::storage_of(const Instance& owner) {
  trace::TypeId& id = storage_types_[owner.type];
  if (id != 0) return id;
  const std::string& name = heap_.catalog().types[heap_.tag(owner.node).type].name;
  id = storage_type(heap_.catalog(), kLanguage, name + " storage");
  return id;
}

void Collections::add_element(NodeId from, uint64_t slot, trace::StringId field, bool owns) {
  const uint64_t value = word_at(heap_, slot);
  heap_.add_edge(from, slot, heap_.block_at(value), field, owns ? classes_.owning(value) : Strength::kRaw);
}

// `slot` points at the elements, which have a block of their own or follow the instance.
void Collections::read_buffer(const Instance& owner, uint64_t slot, uint64_t count) {
  const uint64_t begin = word_at(heap_, slot);
  const NodeId buffer = heap_.block_at(begin);
  if (buffer == kNoNode) return;
  const trace::Block& block = heap_.blocks()[buffer];
  const uint64_t room = block.address + block.size - std::min(begin, block.address + block.size);
  if (count > room / kWordSize || (buffer != owner.node && (begin != block.address || heap_.is_claimed(buffer))))
    return;
  if (buffer != owner.node) own_storage(heap_, owner.node, slot, buffer, storage_of(owner));
  for (uint64_t index = 0; index < count; index++) add_element(buffer, begin + index * kWordSize, elements_[index]);
  heap_.explain(slot, kWordSize);
  heap_.explain(begin, room);
  heap_.add_spare(buffer, room - count * kWordSize);
}

void Collections::read_array(const Instance& array) {
  if (const uint64_t count = array.slot("_count")) {
    read_buffer(array, array.slot("_contents_array"), half_word_at(heap_, count));
  }
}

// A GSIMapTable has buckets, which lead to nodes {next, key, value} that are cut from chunks.
void Collections::read_map(const Instance& owner, uint64_t table, MapNodes nodes) {
  struct Table {
    uint64_t zone, node_count, bucket_count, buckets, free_nodes, chunk_count, chunks;
  };
  constexpr uint64_t kBucketSize = 16;
  std::optional<Table> map = heap_.read<Table>(table);
  if (!map) return;
  uint64_t chunks_slot = table + offsetof(Table, chunks);
  if (owner.slot("nodeChunks") != 0) {  // NSMapTable and NSHashTable declare these two the other way round
    std::swap(map->chunk_count, map->chunks);
    chunks_slot = owner.slot("nodeChunks");
  }
  if (map->bucket_count > UINT32_MAX || map->chunk_count > UINT32_MAX) return;
  const NodeId buckets = block_starting_at(heap_, map->buckets, map->bucket_count * kBucketSize);
  const NodeId chunks = block_starting_at(heap_, map->chunks, map->chunk_count * kWordSize);
  if (buckets == kNoNode || chunks == kNoNode) return;
  std::vector<uint64_t> used;
  for (uint64_t bucket = 0; bucket < map->bucket_count; bucket++) {
    uint64_t node = word_at(heap_, map->buckets + bucket * kBucketSize + kWordSize);
    for (; node != 0; node = word_at(heap_, node)) {
      if (used.size() == std::min<uint64_t>(map->node_count, UINT32_MAX) || heap_.block_at(node) == kNoNode) return;
      used.push_back(node);
    }
  }
  if (used.size() != map->node_count) return;

  const trace::TypeId storage = storage_of(owner);
  own_whole_storage(heap_, owner.node, table + offsetof(Table, buckets), buckets, storage);
  own_whole_storage(heap_, owner.node, chunks_slot, chunks, storage);
  heap_.explain(table + offsetof(Table, free_nodes), kWordSize);
  for (uint64_t index = 0; index < map->chunk_count; index++) {
    const NodeId chunk = block_starting_at(heap_, word_at(heap_, map->chunks + index * kWordSize));
    own_whole_storage(heap_, owner.node, 0, chunk, storage);
  }
  for (const uint64_t node : used) {
    add_element(owner.node, node + kWordSize, key_field_, nodes.owns_keys);
    if (nodes.has_values) add_element(owner.node, node + 2 * kWordSize, value_field_, nodes.owns_values);
  }
}

void Collections::read_dictionary(const Instance& dictionary) {
  read_map(dictionary, dictionary.slot("map"), {.owns_keys = true, .has_values = true, .owns_values = true});
}

void Collections::read_set(const Instance& set) { read_map(set, set.slot("map"), {.owns_keys = true}); }

// Its array owns the elements, and its map does not.
void Collections::read_ordered_set(const Instance& set) {
  const uint64_t array = set.slot("array");
  read_buffer(set, array, half_word_at(heap_, array + kWordSize));
  read_map(set, set.slot("map"), {});
}

// Its callbacks decide whether it owns anything.
void Collections::read_map_table(const Instance& table) {
  read_map(table, table.slot("zone"), {.has_values = table.type->is_a("NSConcreteMapTable")});
}

// A list of pages {next, 32-bit capacity, 32-bit count, objects}. Each entry stands for a release that is to come.
void Collections::read_pool(const Instance& pool) {
  constexpr uint64_t kCountOffset = 12, kObjectsOffset = 16;
  uint64_t index = 0;
  for (uint64_t slot = pool.slot("_released_head"), page = word_at(heap_, slot);;
       slot = page, page = word_at(heap_, page)) {
    const uint64_t count = half_word_at(heap_, page + kCountOffset), used = kObjectsOffset + count * kWordSize;
    const NodeId node = block_starting_at(heap_, page, used);
    if (node == kNoNode || heap_.is_claimed(node)) return;
    own_storage(heap_, pool.node, slot, node, storage_of(pool));
    for (uint64_t i = 0; i < count; i++) add_element(node, page + kObjectsOffset + i * kWordSize, elements_[index++]);
    heap_.explain(page + used, heap_.blocks()[node].size - used);
    heap_.add_spare(node, heap_.blocks()[node].size - used);
  }
}

void Collections::read_string(const Instance& string) {
  constexpr uint32_t kWide = 1, kOwnsContents = 2;
  const uint32_t flags = half_word_at(heap_, string.slot("_flags"));
  const uint64_t used = uint64_t{half_word_at(heap_, string.slot("_count"))} * ((flags & kWide) != 0 ? 2 : 1);
  const NodeId buffer = block_starting_at(heap_, word_at(heap_, string.slot("_contents")), used);
  if (buffer == kNoNode || (flags & kOwnsContents) == 0 || !heap_.claim(buffer)) return;
  heap_.set_type(buffer, storage_of(string));
  heap_.add_spare(buffer, heap_.blocks()[buffer].size - used);
}

void Collections::read_invocation(const Instance& invocation) {
  const uint64_t slot = invocation.slot("_target"), target = word_at(heap_, slot);
  const std::optional<uint8_t> is_retained = heap_.read<uint8_t>(invocation.slot("_targetRetained"));
  if (target == 0 || !is_retained) return;
  heap_.add_edge(invocation.node, slot, heap_.block_at(target), invocation.type->ivar("_target")->field,
                 *is_retained != 0 ? classes_.owning(target) : Strength::kUnowned);
  // The frame of the last call has a copy of the target.
  const NodeId frame = heap_.block_at(word_at(heap_, invocation.slot("_cframe")));
  if (frame == kNoNode) return;
  const trace::Block& block = heap_.blocks()[frame];
  for (uint64_t word = block.address; word + kWordSize <= block.address + block.size; word += kWordSize) {
    if (word_at(heap_, word) == target) return heap_.explain(word, kWordSize);
  }
}

// The object in which one of ObjFW's collections keeps its elements.
Instance Collections::part_of(const Instance& owner, std::string_view ivar) {
  const uint64_t slot = owner.slot(ivar), address = word_at(heap_, slot);
  const NodeId node = heap_.block_at(address);
  const Class* type = classes_.of_block(node);
  if (type == nullptr) return {};
  heap_.add_edge(owner.node, slot, node, 0, classes_.owning(address));
  heap_.set_type(node, storage_of(owner));
  return {node, address, type};
}

void Collections::read_objfw_array(const Instance& array) {
  const Instance data = part_of(array, "_array");
  if (data.slot("_count") == 0) return;
  storage_types_.try_emplace(data.type, storage_of(array));
  read_buffer(data, data.slot("_items"), word_at(heap_, data.slot("_count")));
}

// An OFMapTable has an array of pointers to buckets {key, object, hash}. That of a deleted entry is in no block.
void Collections::read_objfw_table_owner(const Instance& owner) {
  const Instance table = part_of(owner, "_mapTable");
  const uint64_t slots = word_at(heap_, table.slot("_buckets")),
                 capacity = half_word_at(heap_, table.slot("_capacity"));
  const NodeId buckets = block_starting_at(heap_, slots, capacity * kWordSize);
  if (buckets == kNoNode) return;
  own_storage(heap_, table.node, table.slot("_buckets"), buckets, storage_of(owner));
  for (uint64_t slot = slots; slot < slots + capacity * kWordSize; slot += kWordSize) {
    const uint64_t bucket = word_at(heap_, slot);
    const NodeId node = block_starting_at(heap_, bucket, 2 * kWordSize);
    if (node == kNoNode) continue;
    own_storage(heap_, buckets, slot, node, storage_of(owner));
    add_element(node, bucket, key_field_);
    if (!owner.type->name.ends_with("Set")) add_element(node, bucket + kWordSize, value_field_);
  }
}

// Its items are {previous, next, object}.
void Collections::read_objfw_list(const Instance& list) {
  uint64_t index = 0;
  for (uint64_t slot = list.slot("_firstListItem");; index++) {
    const uint64_t item = word_at(heap_, slot);
    const NodeId node = block_starting_at(heap_, item, 3 * kWordSize);
    if (node == kNoNode || heap_.is_claimed(node)) return;
    own_storage(heap_, list.node, slot, node, storage_of(list));
    heap_.explain(item, kWordSize);
    add_element(node, item + 2 * kWordSize, elements_[index]);
    slot = item + kWordSize;
  }
}

}  // namespace heapscope::readers::objc
