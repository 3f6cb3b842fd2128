#include "readers/cpp/libraries.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

// A class that is one counted reference to a Python object. The Python reader checks it against the count.
class PythonReferenceShape : public Shape {
 public:
  PythonReferenceShape() : Shape(Strength::kStrong) {}

  void read(Walk& walk, const Place& place) const override {
    if (walk.heap().is_explained(place.address)) return;
    walk.add_raw_edge(place, walk.heap().block_at(walk.word(place.address)), place.trust != Trust::kGuess);
  }

  std::string_view weak_form() const override { return "a weakref, or visit it in the class's tp_traverse"; }
};

ShapePointer make_python_reference_shape(TypeTable& /*types*/, NativeType& /*type*/) {
  return std::make_unique<PythonReferenceShape>();
}

}  // namespace

LibraryTypes python_binding_types() {
  static constexpr LibraryType kTypes[] = {
      {"pybind11::object", make_python_reference_shape},
      {"nanobind::object", make_python_reference_shape},
      {"nanobind::detail::pyfunc_wrapper", make_python_reference_shape, true},
      {"nanobind::detail::py_deleter", make_python_reference_shape, true},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
