#include "readers/cpp/small_vector_shape.h"

#include "readers/cpp/cpp_containers.h"
#include "readers/dwarf/container_shape.h"
#include "readers/dwarf/unknown_layout.h"

namespace heapscope::readers::native {
namespace {

class SmallVectorShape : public ContainerShape {
 public:
  SmallVectorShape(const Die& element, trace::TypeId storage, const SmallVectorLayout& layout)
      : ContainerShape(element, storage), layout_(layout) {}

  void read(Walk& walk, const Place& place) const override {
    const auto number = [&](Range member) { return walk.number(place.address + member.begin, member.size()); };
    const uint64_t stride = element(walk).size;
    if (stride == 0) return;
    const Range room = {place.address + layout_.room.begin, place.address + layout_.room.end};
    const uint64_t slot = place.address + layout_.pointer.value_or(0);
    const uint64_t size = number(layout_.size) >> layout_.has_flag_in_size;
    const uint64_t begin =
        !layout_.pointer || (layout_.has_flag_in_size && number(layout_.size) % 2 == 0) ? room.begin : walk.word(slot);

    // Inline storage of size zero still has an address.
    if (begin < room.begin || begin > room.end) {
      read_buffer(walk, place, slot, size, number(layout_.capacity));
      if (walk.heap().is_explained(slot)) mark_spare(walk, place, room);
    } else if (size <= (room.end - begin) / stride) {
      if (layout_.pointer && !layout_.has_flag_in_size) walk.heap().explain(slot, kWordSize);
      for (uint64_t index = 0; index < size; ++index) read_inline(walk, place, begin + index * stride, index);
      mark_spare(walk, place, {begin + size * stride, room.end});
    }
  }

 private:
  SmallVectorLayout layout_;
};

}  // namespace

ShapePointer make_small_vector_shape(TypeTable& types, NativeType& type, const Die& element,
                                     const SmallVectorLayout& layout) {
  if (!element) return make_unknown_layout_shape(types, type);
  return std::make_unique<SmallVectorShape>(element, storage_of(types, type), layout);
}

ShapePointer make_pointed_vector_shape(TypeTable& types, NativeType& type, std::string_view pointer,
                                       std::string_view size, std::string_view capacity) {
  const std::optional<Found> begin = types.find_member(type.die, {pointer}),
                             count = types.find_member(type.die, {size}),
                             limit = types.find_member(type.die, {capacity});
  if (!begin || !count || !limit) return make_unknown_layout_shape(types, type);
  if (!is_pointer(begin->type)) return nullptr;  // its allocator has chosen some other handle
  const Range last = range_of(types, *limit);
  const Die element =
      without_aliases(pointee_of(begin->type)) ? pointee_of(begin->type) : first_type_argument(type.die);
  return make_small_vector_shape(types, type, element,
                                 {range_of(types, *count), begin->offset, last, {last.end, type.size}});
}

}  // namespace heapscope::readers::native
