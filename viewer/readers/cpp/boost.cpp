#include "readers/cpp/cpp_containers.h"
#include "readers/cpp/cpp_pointers.h"
#include "readers/cpp/cpp_wrappers.h"
#include "readers/cpp/libraries.h"
#include "readers/cpp/open_table_shape.h"
#include "readers/cpp/small_vector_shape.h"
#include "readers/dwarf/unknown_layout.h"

// The layouts are those of Boost 1.74 and 1.83. intrusive_ptr and function are known by their
// structure.
namespace heapscope::readers::native {
namespace {

ShapePointer make_boost_shared_shape(TypeTable& types, NativeType& type) {
  return make_shared_pointer_shape(types, type, Strength::kStrong, "a boost::weak_ptr");
}

ShapePointer make_boost_weak_shape(TypeTable& types, NativeType& type) {
  return make_shared_pointer_shape(types, type, Strength::kWeak);
}

ShapePointer make_scoped_pointer_shape(TypeTable& types, NativeType& type) {
  const std::optional<Found> pointer = types.find_member(type.die, {"px"});
  return pointer ? make_sole_owner_shape(*pointer, type.library_name.ends_with("array"))
                 : make_unknown_layout_shape(types, type);
}

ShapePointer make_boost_optional_shape(TypeTable& types, NativeType& type) {
  const Die value = first_type_argument(type.die);
  const std::optional<uint64_t> storage = types.offset_of(type.die, {"m_storage"});
  if (!storage) return nullptr;  // one of a reference is a pointer
  return make_flagged_value_shape(types, type, types.find_member(type.die, {"m_initialized"}), Found{*storage, value});
}

ShapePointer make_boost_vector_shape(TypeTable& types, NativeType& type) {
  return make_pointed_vector_shape(types, type, "m_start", "m_size", "m_capacity");
}

ShapePointer make_static_vector_shape(TypeTable& types, NativeType& type) {
  const std::optional<Found> size = types.find_member(type.die, {"m_size"}),
                             room = types.find_member(type.die, {"storage"});
  if (!size || !room) return make_unknown_layout_shape(types, type);
  return make_small_vector_shape(types, type, value_type_of(types, type),
                                 {.size = range_of(types, *size), .room = range_of(types, *room)});
}

// The header has the links that each node starts with: parent, left and right, or the next one first.
ShapePointer make_linked_container_shape(TypeTable& types, NativeType& type) {
  const bool is_tree = !type.library_name.ends_with("list");
  const Die element = type.library_name.ends_with("map") ? value_type_of(types, type) : first_type_argument(type.die);
  const std::optional<Found> header = types.find_member(type.die, {"root", "m_header", "header_holder_"});
  if (!element || !header) return make_unknown_layout_shape(types, type);
  const Range links = range_of(types, *header);
  return make_node_container_shape(
      types, type, element,
      {links, links.begin, types.offset_of(type.die, {"size_"}), links.size(), is_tree ? kWordSize : 0, is_tree});
}

// Each bucket starts a chain of nodes that have only a link. Before 1.80, one more bucket after the last started a
// single chain, whose nodes had a second word.
class BucketTableShape : public ContainerShape {
 public:
  struct Layout {
    uint64_t size;
    uint64_t buckets;
    uint64_t bucket_count;
    std::optional<uint64_t> groups;  // of buckets, from 1.80 on
  };

  BucketTableShape(const Die& element, trace::TypeId storage, const Layout& layout)
      : ContainerShape(element, storage), layout_(layout) {}

  void read(Walk& walk, const Place& place) const override {
    const uint64_t slot = place.address + layout_.buckets, first = walk.word(slot);
    const uint64_t size = walk.word(place.address + layout_.size);
    const uint64_t last = first + walk.word(place.address + layout_.bucket_count) * kWordSize;
    const NodeId buckets = walk.unclaimed_block(first, last + kWordSize - first);
    if (buckets == kNoNode) return;
    const Range links = {0, (layout_.groups ? 1 : 2) * kWordSize};
    Nodes nodes(*this, walk, round_up(links.end, walk.types().alignment(element(walk))));
    for (uint64_t bucket = layout_.groups ? first : last; bucket <= last; bucket += kWordSize) {
      if (!nodes.follow_chain(walk.word(bucket), 0, 0, size)) return;
    }
    if (nodes.size() != size || !nodes.read(place, links)) return;
    own_whole_storage(walk, place, slot);
    if (layout_.groups) own_whole_storage(walk, place, place.address + *layout_.groups);
  }

 private:
  void own_whole_storage(Walk& walk, const Place& place, uint64_t slot) const {
    const NodeId block = walk.block_starting_at(walk.word(slot));
    if (block == kNoNode) return;
    own(walk, place, slot, block);
    walk.heap().explain(walk.block(block).address, walk.block(block).size);
  }

  Layout layout_;
};

ShapePointer make_bucket_table_shape(TypeTable& types, NativeType& type) {
  const Die element = value_type_of(types, type);
  const std::optional<uint64_t> size = types.offset_of(type.die, {"size_"});
  const std::optional<Found> buckets = types.find_member(type.die, {"buckets_"});
  if (!element || !size || !buckets) return make_unknown_layout_shape(types, type);
  const auto in_buckets = [&](std::string_view name) {
    const std::optional<uint64_t> offset = types.offset_of(buckets->type, {name});
    return offset ? std::optional(buckets->offset + *offset) : std::nullopt;
  };
  const bool has_groups = !is_pointer(buckets->type);
  const std::optional<uint64_t> array = has_groups ? in_buckets("buckets") : buckets->offset;
  const std::optional<uint64_t> count = has_groups ? in_buckets("size_") : types.offset_of(type.die, {"bucket_count_"});
  if (!array || !count) return make_unknown_layout_shape(types, type);
  return std::make_unique<BucketTableShape>(element, storage_of(types, type),
                                            BucketTableShape::Layout{*size, *array, *count, in_buckets("groups")});
}

// One block has the slots, and then for each 15 of them a group of 16 bytes, which are 0 for an empty slot. The very
// last slot is left out, and its byte is 1.
class GroupTableShape : public OpenTableShape {
 public:
  GroupTableShape(const Die& element, trace::TypeId storage, bool has_nodes, uint64_t mask)
      : OpenTableShape(element, storage, has_nodes ? std::optional<uint64_t>(0) : std::nullopt), mask_(mask) {}

 private:
  static constexpr uint64_t kSlotsInGroup = 15, kGroupSize = 16;

  Slots slots_of(Walk& walk, uint64_t table) const override {
    const uint64_t groups = table + mask_ + kWordSize;
    return {walk.word(groups + kWordSize),
            (walk.word(table + mask_) + 1) * kSlotsInGroup - 1,
            {groups, groups + 2 * kWordSize}};
  }

  std::vector<bool> full_slots(Walk& walk, uint64_t /*table*/, const Slots& slots) const override {
    std::vector<uint8_t> bytes((slots.count / kSlotsInGroup + 1) * kGroupSize);
    const auto byte_of = [&](uint64_t slot) { return bytes[slot / kSlotsInGroup * kGroupSize + slot % kSlotsInGroup]; };
    if (!walk.heap().read(walk.word(slots.pointers.begin), std::as_writable_bytes(std::span(bytes))) ||
        byte_of(slots.count) != 1)
      return {};
    std::vector<bool> is_full(slots.count);
    for (uint64_t slot = 0; slot < slots.count; ++slot) is_full[slot] = byte_of(slot) != 0;
    return is_full;
  }

  uint64_t mask_;  // one less than the number of groups; the pointers to the groups and to the slots follow
};

ShapePointer make_group_table_shape(TypeTable& types, NativeType& type) {
  const Die element = value_type_of(types, type);
  const std::optional<uint64_t> mask = types.offset_of(type.die, {"groups_size_mask"});
  if (!element || !mask || types.offset_of(type.die, {"elements", "elements_"}) != *mask + 2 * kWordSize)
    return make_unknown_layout_shape(types, type);
  return std::make_unique<GroupTableShape>(element, storage_of(types, type),
                                           type.library_name.find("_node_") != std::string::npos, *mask);
}

}  // namespace

LibraryTypes boost_types() {
  static constexpr LibraryType kTypes[] = {
      {"boost::shared_ptr", make_boost_shared_shape},
      {"boost::shared_array", make_boost_shared_shape},
      {"boost::weak_ptr", make_boost_weak_shape},
      {"boost::scoped_ptr", make_scoped_pointer_shape},
      {"boost::scoped_array", make_scoped_pointer_shape},
      {"boost::optional", make_boost_optional_shape},
      {"boost::container::vector", make_boost_vector_shape},
      {"boost::container::small_vector", make_boost_vector_shape},
      {"boost::container::static_vector", make_static_vector_shape},
      {"boost::container::list", make_linked_container_shape},
      {"boost::container::slist", make_linked_container_shape},
      {"boost::container::map", make_linked_container_shape},
      {"boost::container::multimap", make_linked_container_shape},
      {"boost::container::set", make_linked_container_shape},
      {"boost::container::multiset", make_linked_container_shape},
      {"boost::container::flat_map"},
      {"boost::container::flat_multimap"},
      {"boost::container::flat_set"},
      {"boost::container::flat_multiset"},
      {"boost::unordered::unordered_map", make_bucket_table_shape},
      {"boost::unordered::unordered_multimap", make_bucket_table_shape},
      {"boost::unordered::unordered_set", make_bucket_table_shape},
      {"boost::unordered::unordered_multiset", make_bucket_table_shape},
      {"boost::unordered::unordered_flat_map", make_group_table_shape},
      {"boost::unordered::unordered_flat_set", make_group_table_shape},
      {"boost::unordered::unordered_node_map", make_group_table_shape},
      {"boost::unordered::unordered_node_set", make_group_table_shape},
      {"boost::any"},
      {.name = "boost::any::holder", .is_internal = true},
      {"boost::signals2::signal"},
      {.name = "boost::signals2::slot", .is_internal = true},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
