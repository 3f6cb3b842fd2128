#include "readers/cpp/libraries.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

// A handle owns nothing by itself, but the class that has it often destroys the frame.
class CoroutineHandleShape : public Shape {
 public:
  CoroutineHandleShape() : Shape(Strength::kRaw) {}

  void read(Walk& walk, const Place& place) const override {
    walk.link_raw(place);
    const NodeId block = walk.block_starting_at(walk.word(place.address));
    if (block != kNoNode && !walk.heap().is_claimed(block))
      walk.adopt(walk.code_types().coroutine_frame(block), Trust::kLikely);
  }
};

ShapePointer make_coroutine_handle_shape(TypeTable& /*types*/, NativeType& type) {
  return type.size == kWordSize ? std::make_unique<CoroutineHandleShape>() : nullptr;
}

}  // namespace

LibraryTypes coroutine_types() {
  static constexpr LibraryType kTypes[] = {
      {"std::coroutine_handle", make_coroutine_handle_shape},
      {"std::experimental::coroutine_handle", make_coroutine_handle_shape},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
