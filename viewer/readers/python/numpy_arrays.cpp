#include "readers/python/containers.h"

namespace heapscope::readers::python {
namespace {

// What follows the head of a PyArrayObject, in numpy 1 and 2. Extensions are compiled against it.
struct ArrayFields {
  uint64_t data;
  int32_t dimension_count;
  uint64_t dimensions, strides, base, dtype;
  int32_t flags;

  static constexpr int32_t kOwnsData = 4;
};

constexpr uint64_t kDtypeKind = 24;  // a letter, as in dtype.kind

// The slots of an array that owns its data, which has no gaps.
Range slots_of(Objects& objects, const ArrayFields& fields) {
  constexpr int32_t kMostDimensions = 64;
  uint64_t count = 1;
  for (int32_t index = 0; index < std::min(fields.dimension_count, kMostDimensions); ++index)
    count *= objects.word(fields.dimensions + index * kWordSize);
  return objects.lies_in_one_piece(fields.data, count, kWordSize) ? Range{fields.data, fields.data + count * kWordSize}
                                                                  : Range{};
}

}  // namespace

// The collector does not know arrays, so it follows none of these references.
void read_numpy_array(Objects& objects, const Object& array) {
  const uint64_t first = array.address + cpython::kObjectHeadSize;
  const ArrayFields fields = objects.heap.read<ArrayFields>(first).value_or(ArrayFields{});
  objects.refer(array.node, first + offsetof(ArrayFields, base), objects.name("base"), 0);
  objects.refer(array.node, first + offsetof(ArrayFields, dtype), objects.name("dtype"), 0);
  objects.explain(objects.own_storage(array.node, first + offsetof(ArrayFields, dimensions), "numpy.ndarray shape"));
  objects.heap.explain(first + offsetof(ArrayFields, strides), kWordSize);

  if ((fields.flags & ArrayFields::kOwnsData) == 0) {
    const NodeId borrowed = objects.heap.block_at(fields.data);
    // A view's base keeps the data alive if it contains or owns it. Otherwise the view may have the program's only
    // pointer to its block.
    const Object base = objects.at(fields.base);
    if (base && (base.is(Kind::kArray) || base.node == borrowed)) return objects.heap.explain(first, kWordSize);
    return objects.heap.add_edge(array.node, first, borrowed, objects.name("data"), Strength::kRaw);
  }
  const NodeId data = objects.own_storage(array.node, first, "numpy.ndarray data", "data");
  const char kind = objects.heap.read<char>(fields.dtype + kDtypeKind).value_or(0);
  if (kind == 'O') objects.refer_to_elements(array.node, slots_of(objects, fields), 0);
  // Records and numpy 2's strings may have pointers anywhere.
  if (std::string_view("biufcmMSU").find(kind) != std::string_view::npos) objects.explain(data);
}

}  // namespace heapscope::readers::python
