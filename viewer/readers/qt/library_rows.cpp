#include <absl/strings/ascii.h>

#include "readers/cpp/counted_pointer_shape.h"
#include "readers/cpp/cpp_pointers.h"
#include "readers/cpp/libraries.h"
#include "readers/qt/buffers.h"
#include "readers/qt/containers.h"

namespace heapscope::readers::qt {
namespace {

// A class that may be a QObject: {vtable, private data}, whose second word points back at the object.
class ObjectShape : public Shape {
 public:
  ObjectShape() : Shape(Strength::kStrong) {}

  void read(Walk& walk, const Place& place) const override {
    const uint64_t slot = place.address + kWordSize, address = walk.word(slot);
    const NodeId data = walk.block_starting_at(address, 2 * kWordSize);
    if (data != kNoNode && walk.heap().is_claimed(data) && walk.word(address + kWordSize) == place.address) {
      walk.link(place, slot, data, Strength::kStrong);
    }
  }
};

// QImage and QPixmap have one pointer behind their QPaintDevice, which is a word longer in Qt 5.
class PaintDeviceShape : public Shape {
 public:
  explicit PaintDeviceShape(bool is_image) : Shape(Strength::kStrong), is_image_(is_image) {}

  void read(Walk& walk, const Place& place) const override {
    const int version = qt_version(walk.heap());
    if (version == 0 || walk.heap().module_at(walk.word(place.address)) == nullptr) return;
    const Place pointer = inside(place, (version == 5 ? 3 : 2) * kWordSize);
    is_image_ ? read_image_pointer(walk, pointer, version) : walk.link_raw(pointer);
  }

 private:
  bool is_image_;
};

ShapePointer make_object_shape(TypeTable& /*types*/, NativeType& /*type*/) { return std::make_unique<ObjectShape>(); }

ShapePointer make_paint_device_shape(TypeTable& /*types*/, NativeType& type) {
  return std::make_unique<PaintDeviceShape>(type.library_name == "QImage");
}

ShapePointer make_strong_pointer_shape(TypeTable& types, NativeType& type) {
  return make_counted_pointer_shape(types, type, "a QWeakPointer");
}

ShapePointer make_qscoped_pointer_shape(TypeTable& types, NativeType& type) {
  const std::vector<Die> arguments = type_arguments(type.die);
  const std::optional<Found> pointer = types.find_member(type.die, {"d"});
  const std::string_view deleter = arguments.size() == 2 ? without_aliases(arguments[1]).name() : "";
  if (!pointer || !deleter.starts_with("QScopedPointer")) return nullptr;
  return make_sole_owner_shape(*pointer, deleter.starts_with("QScopedPointerArrayDeleter"));
}

}  // namespace
}  // namespace heapscope::readers::qt

namespace heapscope::readers::native {

// Those without a shape are read by their structure, and have a row so that their members get no names in paths.
LibraryTypes qt_types() {
  static constexpr LibraryType kTypes[] = {
      {"QString", qt::make_array_shape},
      {"QByteArray", qt::make_array_shape},
      {"QList", qt::make_array_shape},
      {"QVector", qt::make_array_shape},
      {"QHash", qt::make_hash_shape},
      {"QMultiHash", qt::make_hash_shape},
      {"QMap", qt::make_map_shape},
      {"QMultiMap", qt::make_map_shape},
      {"QMapData", nullptr, true},
      {"QSet"},
      {"QImage", qt::make_paint_device_shape},
      {"QPixmap", qt::make_paint_device_shape},
      {"QObject", qt::make_object_shape},
      {"QScopedPointer", qt::make_qscoped_pointer_shape},
      {"QSharedPointer", qt::make_strong_pointer_shape},
      {"QWeakPointer"},
      {"QPointer"},
      {"QSharedDataPointer"},
      {"QExplicitlySharedDataPointer"},
      {"QtPrivate::QExplicitlySharedDataPointerV2"},
  };
  return kTypes;
}

// Compilers describe a class with virtual functions only where those are defined, so Qt's classes are only declared.
ShapePointer make_declared_qt_shape(TypeTable& types, NativeType& type) {
  const std::string_view name = type.die.name();
  const bool may_be_qts = name.size() > 2 && name[0] == 'Q' && absl::ascii_isupper(name[1]);
  return type.die.is_declaration() && may_be_qts ? qt::make_object_shape(types, type) : nullptr;
}

}  // namespace heapscope::readers::native
