#include "readers/cpp/cpp_pointers.h"

#include "names/brackets.h"
#include "names/type_names.h"
#include "readers/cpp/libraries.h"
#include "readers/dwarf/unknown_layout.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

// shared_ptr and weak_ptr: the object's address, then the control block's.
class SharedPointerShape : public Shape {
 public:
  SharedPointerShape(Strength strength, const Die& pointee, std::string_view weak_form)
      : Shape(strength), pointee_(pointee), weak_form_(weak_form) {}

  std::string_view weak_form() const override { return weak_form_; }

  void read(Walk& walk, const Place& place) const override {
    const Counted* counted = walk.control_blocks().find(walk.word(place.address + kWordSize));
    NodeId target = walk.heap().block_at(walk.word(place.address));
    if (!counted) {
      if (strength() == Strength::kStrong) walk.link_raw(place, pointee_);
      return;
    }
    // The aliasing constructor lets it point at a block that the object owns, or at any other.
    bool is_alias = strength() == Strength::kStrong && target != counted->node && target != counted->payload;
    if (is_alias) walk.link_raw(place, pointee_);
    walk.link_counted(place, *counted, strength());
    walk.heap().explain(place.address + kWordSize, kWordSize);
  }

 private:
  Die pointee_;
  std::string_view weak_form_;
};

class UniquePointerShape : public Shape {
 public:
  UniquePointerShape(const Found& pointer, bool is_array, bool deletes)
      : Shape(Strength::kStrong),
        offset_(pointer.offset),
        pointee_(pointee_of(pointer.type)),
        is_array_(is_array),
        deletes_(deletes) {}

  void read(Walk& walk, const Place& place) const override {
    Place slot = inside(place, offset_);
    uint64_t address = walk.word(slot.address);
    if (walk.heap().block_at(address) == kNoNode) return;

    NativeType& pointee = walk.types().of(pointee_);
    Contents contents = is_array_ ? walk.array_at(address, pointee) : walk.object_at(address, &pointee);
    if (!contents && !is_array_)
      contents = walk.code_types().derived_object(walk.heap().block_at(address), address, pointee);
    if (!contents) return walk.link_raw(slot, pointee_);  // a block that it does not fill may be a pool
    if (!deletes_) return walk.link_with_deleter(slot, contents);
    walk.link(place, slot.address, contents.block, Strength::kStrong);
    walk.adopt(contents, place.trust);
  }

 private:
  uint64_t offset_;
  Die pointee_;
  bool is_array_;
  bool deletes_;
};

ShapePointer make_unique_pointer_shape(TypeTable& types, NativeType& type) {
  std::optional<Found> pointer = types.find_member(type.die, {"_Head_base<0"});
  if (pointer) {
    std::optional<Found> head = types.find_member(pointer->type, {"_M_head_impl"});
    pointer = head ? std::optional(Found{pointer->offset + head->offset, head->type}) : std::nullopt;
  } else {
    pointer = types.find_member(type.die, {"__ptr_"});
    if (pointer && !is_pointer(pointer->type)) pointer = types.find_member(type.die, {"__value_"});
  }
  if (!pointer) return make_unknown_layout_shape(types, type);
  if (!is_pointer(pointer->type)) return nullptr;  // its deleter has chosen some other handle
  std::string_view name = types.scopes().own_name(type.die);
  std::string_view pointee = names::first_argument(name);
  std::string deleter = names::without_arguments(name.substr(pointee.data() + pointee.size() - name.data()));
  return std::make_unique<UniquePointerShape>(*pointer, pointee.ends_with(']'),
                                              deleter.starts_with(", std::default_delete"));
}

ShapePointer make_standard_shared_shape(TypeTable& types, NativeType& type) {
  return make_shared_pointer_shape(types, type, Strength::kStrong);
}

ShapePointer make_standard_weak_shape(TypeTable& types, NativeType& type) {
  return make_shared_pointer_shape(types, type, Strength::kWeak);
}

}  // namespace

ShapePointer make_shared_pointer_shape(TypeTable& types, NativeType& type, Strength strength,
                                       std::string_view weak_form) {
  std::optional<Found> pointer = types.find_member(type.die, {"_M_ptr", "__ptr_", "px"});
  if (pointer && (pointer->offset != 0 || type.size != 2 * kWordSize)) return make_unknown_layout_shape(types, type);
  return std::make_unique<SharedPointerShape>(strength, pointer ? pointee_of(pointer->type) : Die(), weak_form);
}

ShapePointer make_sole_owner_shape(const Found& pointer, bool is_array) {
  return std::make_unique<UniquePointerShape>(pointer, is_array, true);
}

ShapePointer make_owning_pointer_shape(const Die& pointer) { return make_sole_owner_shape({0, pointer}, false); }

LibraryTypes standard_pointers() {
  static constexpr LibraryType kTypes[] = {
      {"std::unique_ptr", make_unique_pointer_shape},    {"std::shared_ptr", make_standard_shared_shape},
      {"std::__shared_ptr", make_standard_shared_shape}, {"std::weak_ptr", make_standard_weak_shape},
      {"std::__weak_ptr", make_standard_weak_shape},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
