#include "readers/cpp/counted_pointer_shape.h"

#include <algorithm>

#include "names/type_names.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

class InferredPointerShape : public Shape {
 public:
  InferredPointerShape(Strength strength, const CountedPointerClass& its_class, ShapePointer members, std::string name,
                       std::string weak_form)
      : Shape(strength),
        class_(its_class),
        members_(std::move(members)),
        part_{.name = std::move(name)},
        weak_form_(std::move(weak_form)) {}

  void read(Walk& walk, const Place& place) const override {
    const Place named = walk.place_of(place, part_);
    if (walk.counted_pointers().add(named, class_)) return;
    const auto link = [&](uint64_t offset, const Die& pointee) {
      walk.link_raw({named.owner, named.address + offset, named.path, named.trust, !class_.is_weak}, pointee);
    };
    link(class_.counter_offset, class_.counter);
    if (class_.object_offset) link(*class_.object_offset, class_.object);
  }

  bool is_plausible(Walk& walk, uint64_t address) const override { return members_->is_plausible(walk, address); }
  std::string_view weak_form() const override { return weak_form_; }

 private:
  CountedPointerClass class_;
  ShapePointer members_;
  Part part_;  // only names the pointer
  std::string weak_form_;
};

struct WrappedPointer {
  uint64_t offset;
  Die pointee;
  std::string_view name;  // of the outermost member that it is part of
  bool is_managed;        // a class around it copies and destroys it with code of its own
};

// What a class and its bases say about themselves.
struct Wrapper {
  std::vector<WrappedPointer> pointers;
  Die arrow;  // the type that operator-> leads to
  bool is_managed = false;
};

// Returns false if the class has any data besides pointers. `outer` describes its place in the whole.
bool unwrap(TypeTable& types, NativeType& type, WrappedPointer outer, Wrapper& wrapper, int depth = 0) {
  constexpr int kDeepestWrapper = 12;
  if (type.die.tag() == DW_TAG_pointer_type) {
    outer.pointee = type.die.type();
    wrapper.pointers.push_back(outer);
    return !is_function_pointer(type.die);
  }
  const bool has_own_shape = depth > 0 && type.row && type.row->make_shape;
  if (!type.die.is_record() || type.size == 0 || type.has_vtable || has_own_shape || depth > kDeepestWrapper)
    return false;
  const bool is_managing = has_own_destructor(type.die) && has_own_copy_constructor(type.die);
  outer.is_managed |= is_managing;
  if (outer.name.empty()) {
    wrapper.is_managed |= is_managing;
    if (!wrapper.arrow) wrapper.arrow = pointee_of(method_named(type.die, "operator->").type());
  }
  return std::ranges::all_of(members_of(type.die), [&](const Member& member) {
    const WrappedPointer part = {
        outer.offset + member.offset, {}, outer.name.empty() ? member.die.name() : outer.name, outer.is_managed};
    return unwrap(types, types.of(member.die.type()), part, wrapper, depth + 1);
  });
}

}  // namespace

ShapePointer make_counted_pointer_shape(TypeTable& types, NativeType& type, std::string_view weak_form) {
  Wrapper wrapper;
  if ((type.size != kWordSize && type.size != 2 * kWordSize) || !unwrap(types, type, {}, wrapper)) return nullptr;
  std::vector<WrappedPointer>& pointers = wrapper.pointers;
  if (pointers.size() * kWordSize != type.size) return nullptr;
  const std::string name = names::without_arguments(type.die.name());
  CountedPointerClass found{.is_weak = is_named_as_weak(name)};

  if (pointers.size() == 1) {
    // A class that merely has a counted pointer as its member is not one.
    if (!wrapper.is_managed || found.is_weak) return nullptr;
  } else {
    const Die object = wrapper.arrow ? wrapper.arrow : first_type_argument(type.die);
    const auto is_object = [&](const WrappedPointer& one) { return &types.of(one.pointee) == &types.of(object); };
    if (!object) return nullptr;
    if (!is_object(pointers[0])) std::swap(pointers[0], pointers[1]);
    const bool is_pointer_itself = wrapper.is_managed || wrapper.arrow || found.is_weak;
    if (!is_object(pointers[0]) || !pointers[1].is_managed || !is_pointer_itself) return nullptr;
    // QPointer dereferences a weak pointer, which is its only member.
    if (pointers[0].name == pointers[1].name) return nullptr;
    found.object_offset = pointers[0].offset;
    found.object = pointers[0].pointee;
  }
  found.counter_offset = pointers.back().offset;
  found.counter = pointers.back().pointee;
  ShapePointer members = without_aliases(found.counter) ? make_general_shape(types, type) : nullptr;
  if (!members) return nullptr;

  if (weak_form.empty()) weak_form = found.object_offset ? "a weak pointer" : "a pointer that takes no reference";
  const bool is_pointer_like = wrapper.arrow || found.object_offset || !type.library_name.empty();
  return std::make_unique<InferredPointerShape>(
      found.is_weak     ? Strength::kWeak
      : is_pointer_like ? Strength::kStrong
                        : Strength::kRaw,
      found, std::move(members), is_pointer_like ? "" : std::string(pointers[0].name), std::string(weak_form));
}

}  // namespace heapscope::readers::native
