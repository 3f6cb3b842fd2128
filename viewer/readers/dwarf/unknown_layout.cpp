#include "readers/dwarf/unknown_layout.h"

#include <utility>

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

class UnknownLayoutShape : public Shape {
 public:
  UnknownLayoutShape(ShapePointer members, const std::string& name)
      : Shape(members->strength()),
        members_(std::move(members)),
        note_(name + " has a layout that heapscope does not know, so a cycle through it is only likely, or lost") {}

  void read(Walk& walk, const Place& place) const override {
    walk.heap().note(note_);
    members_->read(walk, {place.owner, place.address, place.path, std::max(place.trust, Trust::kLikely)});
  }

 private:
  ShapePointer members_;
  std::string note_;
};

}  // namespace

ShapePointer make_unknown_layout_shape(TypeTable& types, NativeType& type) {
  ShapePointer members = make_general_shape(types, type);
  return members ? std::make_unique<UnknownLayoutShape>(std::move(members), type.library_name) : nullptr;
}

}  // namespace heapscope::readers::native
