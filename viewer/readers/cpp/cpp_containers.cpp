#include "readers/cpp/cpp_containers.h"

#include "readers/cpp/libraries.h"
#include "readers/dwarf/container_shape.h"
#include "readers/dwarf/standard_library.h"
#include "readers/dwarf/unknown_layout.h"

// Members are found by name, because comparators and allocators move them. The links in nodes are fixed by the ABIs.
namespace heapscope::readers::native {
namespace {

class StringShape : public Shape {
 public:
  StringShape(bool is_libcxx, uint64_t size, trace::TypeId storage)
      : Shape(Strength::kStrong), is_libcxx_(is_libcxx), size_(size), storage_(storage) {}

  // libstdc++: pointer, length, capacity or text. libc++: size of the block with bit 0 set, length, pointer; or text.
  void read(Walk& walk, const Place& place) const override {
    uint64_t first = walk.word(place.address);
    uint64_t third = walk.word(place.address + 2 * kWordSize);
    bool is_short = is_libcxx_ ? (first & 1) == 0 : first == place.address + 2 * kWordSize;
    if (!is_short) {
      NodeId text = is_libcxx_ ? walk.unclaimed_block(third, first - 1) : walk.unclaimed_block(first, third + 1);
      if (text == kNoNode) return;
      walk.own_storage(place, place.address + (is_libcxx_ ? 2 * kWordSize : 0), text, storage_);
    }
    if (place.trust == Trust::kCertain) walk.heap().explain(place.address, size_);
  }

 private:
  bool is_libcxx_;
  uint64_t size_;
  trace::TypeId storage_;
};

// Three pointers: begin, end, end of the capacity.
class VectorShape : public ContainerShape {
 public:
  VectorShape(const Die& element, trace::TypeId storage, uint64_t offset)
      : ContainerShape(element, storage), offset_(offset) {}

  void read(Walk& walk, const Place& place) const override {
    uint64_t slot = place.address + offset_;
    uint64_t begin = walk.word(slot);
    if (begin == 0) return;
    uint64_t stride = element(walk).size;
    uint64_t used = walk.word(slot + kWordSize) - begin;
    uint64_t capacity = walk.word(slot + 2 * kWordSize) - begin;
    if (stride == 0 || used % stride != 0 || capacity % stride != 0) return;
    read_buffer(walk, place, slot, used / stride, capacity / stride);
    if (used <= capacity && walk.heap().is_explained(slot)) walk.heap().explain(slot + kWordSize, 2 * kWordSize);
  }

 private:
  uint64_t offset_;
};

// A block of pointers to chunks of equal size.
class DequeShape : public ContainerShape {
 public:
  DequeShape(const Die& element, trace::TypeId storage, bool is_libcxx, Range state)
      : ContainerShape(element, storage), is_libcxx_(is_libcxx), state_(state) {}

  void read(Walk& walk, const Place& place) const override {
    uint64_t stride = element(walk).size;
    if (stride == 0) return;
    auto field = [&](uint64_t index) { return walk.word(place.address + state_.begin + index * kWordSize); };
    Extent extent = is_libcxx_ ? libcxx_extent(field, stride) : libstdcxx_extent(field, stride);
    NodeId map = walk.unclaimed_block(extent.map.begin, extent.map.size());
    if (map == kNoNode || extent.chunks.begin < extent.map.begin || extent.chunks.end > extent.map.end) return;

    std::vector<NodeId> chunks;
    for (uint64_t slot = extent.chunks.begin; slot < extent.chunks.end; slot += kWordSize) {
      chunks.push_back(walk.unclaimed_block(walk.word(slot), extent.per_chunk * stride));
      if (chunks.back() == kNoNode) return;
    }
    if (extent.live.begin > extent.live.end || extent.live.end > chunks.size() * extent.per_chunk) return;

    own(walk, place, place.address + state_.begin, map);
    walk.heap().explain(place.address + state_.begin, state_.size());
    walk.heap().explain(extent.map.begin, extent.map.size());
    for (uint64_t index = 0; index < chunks.size(); ++index) {
      uint64_t low = index * extent.per_chunk;
      uint64_t begin = std::clamp(extent.live.begin, low, low + extent.per_chunk);
      uint64_t end = std::clamp(extent.live.end, begin, low + extent.per_chunk);
      auto address = [&](uint64_t position) { return walk.block(chunks[index]).address + (position - low) * stride; };
      own(walk, place, 0, chunks[index]);
      read_run(walk, place, chunks[index], address(begin), end - begin, begin - extent.live.begin);
      mark_spare(walk, place, {address(low), address(begin)});
      mark_spare(walk, place, {address(end), address(low + extent.per_chunk)});
    }
  }

 private:
  struct Extent {
    Range map;
    Range chunks;  // the part of the map that is in use
    uint64_t per_chunk;
    Range live;  // positions, counted from the start of the first chunk
  };

  // The map and its size, then two iterators of: element, chunk's begin, chunk's end, slot in the map.
  static Extent libstdcxx_extent(const auto& field, uint64_t stride) {
    uint64_t per_chunk = std::max<uint64_t>((field(4) - field(3)) / stride, 1);
    uint64_t whole_chunks = (field(9) - field(5)) / kWordSize;
    return {{field(0), field(0) + field(1) * kWordSize},
            {field(5), field(9) + kWordSize},
            per_chunk,
            {(field(2) - field(3)) / stride, whole_chunks * per_chunk + (field(6) - field(7)) / stride}};
  }

  // The map's start, first and last slot in use and end, then the first position and the size.
  static Extent libcxx_extent(const auto& field, uint64_t stride) {
    return {
        {field(0), field(3)}, {field(1), field(2)}, stride < 256 ? 4096 / stride : 16, {field(4), field(4) + field(5)}};
  }

  bool is_libcxx_;
  Range state_;
};

class NodeShape : public ContainerShape {
 public:
  NodeShape(const Die& element, trace::TypeId storage, const NodeLayout& layout)
      : ContainerShape(element, storage), layout_(layout) {}

  void read(Walk& walk, const Place& place) const override {
    uint64_t value = round_up(layout_.links_size, walk.types().alignment(element(walk)));
    uint64_t size = layout_.size ? walk.word(place.address + *layout_.size) : UINT64_MAX;
    uint64_t first = walk.word(place.address + layout_.first);
    uint64_t anchor = place.address + layout_.anchor.begin;
    Nodes nodes(*this, walk, value);
    bool is_whole = layout_.is_tree ? nodes.follow_tree(first, layout_.next, size)
                                    : nodes.follow_chain(first, anchor, layout_.next, size);
    if (!is_whole || (layout_.size && nodes.size() != size) || !nodes.read(place, {0, layout_.links_size})) return;
    walk.heap().explain(anchor, layout_.anchor.size());
    if (!layout_.buckets) return;

    uint64_t slot = place.address + *layout_.buckets;
    uint64_t bytes = walk.word(slot + kWordSize) * kWordSize;
    if (NodeId buckets = walk.unclaimed_block(walk.word(slot), bytes); buckets != kNoNode) {
      own(walk, place, slot, buckets);
      walk.heap().explain(walk.word(slot), bytes);
    }
  }

 private:
  NodeLayout layout_;
};

std::optional<NodeLayout> node_layout(TypeTable& types, NativeType& type, bool is_libcxx) {
  auto offset = [&](std::initializer_list<std::string_view> names) { return types.offset_of(type.die, names); };
  auto words = [](uint64_t begin, uint64_t count) { return Range{begin, begin + count * kWordSize}; };

  if (type.library_name == "std::forward_list") {
    std::optional<uint64_t> head = offset({"_M_head", "__before_begin_"});
    if (!head) return std::nullopt;
    return NodeLayout{words(*head, 1), *head, std::nullopt, kWordSize};
  }
  if (type.library_name == "std::list") {  // libstdc++ has the next link first, libc++ the previous one
    std::optional<uint64_t> head = offset({"_M_node", "__end_"});
    if (!head) return std::nullopt;
    uint64_t next = is_libcxx ? kWordSize : 0;
    return NodeLayout{words(*head, 2), *head + next, offset({"_M_size", "__size_alloc_", "__size_"}), 2 * kWordSize,
                      next};
  }
  if (type.library_name.starts_with("std::unordered_")) {  // libc++ has the hash after the link
    std::optional<uint64_t> head = offset({"_M_before_begin", "__p1_", "__first_node_"});
    std::optional<uint64_t> size = offset({"_M_element_count", "__p2_", "__size_"});
    if (!head || !size) return std::nullopt;
    return NodeLayout{words(*head, 1),
                      *head,
                      size,
                      (is_libcxx ? 2 : 1) * kWordSize,
                      0,
                      false,
                      offset({"_M_buckets", "__bucket_list_"})};
  }
  // libstdc++: colour, parent, left, right, also in the header. libc++: left, right, parent, colour.
  std::optional<uint64_t> head = offset({"_M_header", "__begin_node_"});
  std::optional<uint64_t> size = offset({"_M_node_count", "__pair3_", "__size_"});
  if (!head || !size) return std::nullopt;
  return NodeLayout{
      words(*head, is_libcxx ? 2 : 4), *head + kWordSize, size, 4 * kWordSize, is_libcxx ? 0 : 2 * kWordSize, true};
}

// A map's elements are pairs, which the tree or table inside has as an argument. From libc++ 21 on that argument is
// only a tag, which is never defined, and the pair is the argument of the map's allocator.
Die element_of(TypeTable& types, NativeType& type) {
  if (!type.library_name.ends_with("map")) return first_type_argument(type.die);
  std::optional<Found> inner = types.find_member(type.die, {"_M_t", "_M_h", "__tree_", "__table_"});
  if (!inner) return {};
  Die table = types.of(inner->type).die;
  for (std::string_view parameter : {"_Val", "_Value", "_Tp"}) {
    if (Die element = type_argument(table, parameter); types.of(element).size != 0) return element;
  }
  // GCC may leave out the arguments of both the table and the allocator.
  return value_type_of(types, type);
}

ShapePointer make_standard_container_shape(TypeTable& types, NativeType& type) {
  bool is_string = type.library_name == "std::basic_string" && types.name(type) == "std::string";
  if (!is_string && !is_cpp_container(type.library_name)) return nullptr;
  bool is_libcxx = types.scopes().parent(type.die).name() == "__1";
  trace::TypeId storage = storage_of(types, type);
  if (is_string) {
    if (type.size != (is_libcxx ? 3 : 4) * kWordSize) return nullptr;
    return std::make_unique<StringShape>(is_libcxx, type.size, storage);
  }

  Die element = element_of(types, type);
  if (element && types.of(element).die.name() == "bool" && type.library_name == "std::vector") return nullptr;
  if (!element) return make_unknown_layout_shape(types, type);
  if (type.library_name == "std::vector") {
    std::optional<Found> begin = types.find_member(type.die, {"_M_start", "__begin_"});
    if (!begin || !is_pointer(begin->type)) return make_unknown_layout_shape(types, type);
    return std::make_unique<VectorShape>(element, storage, begin->offset);
  }
  if (type.library_name == "std::deque") {
    std::optional<Found> map = types.find_member(type.die, {"_M_map", "__map_"});
    if (!map) return make_unknown_layout_shape(types, type);
    return std::make_unique<DequeShape>(element, storage, is_libcxx,
                                        Range{map->offset, map->offset + (is_libcxx ? 6 : 10) * kWordSize});
  }
  std::optional<NodeLayout> layout = node_layout(types, type, is_libcxx);
  return layout ? std::make_unique<NodeShape>(element, storage, *layout) : make_unknown_layout_shape(types, type);
}

}  // namespace

ShapePointer make_node_container_shape(TypeTable& types, NativeType& type, const Die& element,
                                       const NodeLayout& layout) {
  return std::make_unique<NodeShape>(element, storage_of(types, type), layout);
}

Die value_type_of(TypeTable& types, NativeType& container) {
  constexpr int kDeepestBase = 8;
  Die record = container.die;
  for (int depth = 0; record && depth < kDeepestBase; ++depth) {
    for (const Die& child : record.children()) {
      if (child.tag() == DW_TAG_typedef && child.name() == "value_type" && types.of(child).size != 0) return child;
    }
    const std::vector<Member> members = members_of(record);
    record = !members.empty() && members[0].is_base ? types.of(members[0].die.type()).die : Die();
  }
  const std::vector<Die> arguments = type_arguments(container.die);
  return arguments.empty() ? Die() : first_type_argument(types.of(arguments.back()).die);
}

LibraryTypes standard_containers() {
  static const std::vector<LibraryType> rows = [] {
    std::vector<LibraryType> all = {{"std::basic_string", make_standard_container_shape}};
    for (const std::string_view name : kCppContainers) all.push_back({name, make_standard_container_shape});
    return all;
  }();
  return rows;
}

}  // namespace heapscope::readers::native
