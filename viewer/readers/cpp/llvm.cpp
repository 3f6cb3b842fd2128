#include <algorithm>

#include "readers/cpp/cpp_containers.h"
#include "readers/cpp/cpp_wrappers.h"
#include "readers/cpp/erased_values.h"
#include "readers/cpp/libraries.h"
#include "readers/cpp/open_table_shape.h"
#include "readers/cpp/small_vector_shape.h"
#include "readers/dwarf/unknown_layout.h"

// The layouts are those of llvm/ADT in LLVM 14 and 19. IntrusiveRefCntPtr is known by its structure.
namespace heapscope::readers::native {
namespace {

constexpr uint64_t kUnsignedSize = 4;

ShapePointer make_llvm_vector_shape(TypeTable& types, NativeType& type) {
  return make_pointed_vector_shape(types, type, "BeginX", "Size", "Capacity");
}

// The size of the number or pointer that a type starts with.
uint64_t first_scalar_size(TypeTable& types, NativeType& type, int depth = 0) {
  constexpr int kDeepestKey = 16;
  if (!type.die.is_record() || depth > kDeepestKey) return std::min(type.size, kWordSize);
  for (const Member& member : members_of(type.die)) {
    if (const uint64_t size = first_scalar_size(types, types.of(member.die.type()), depth + 1)) return size;
  }
  return 0;
}

// Two reserved keys mark the slots that are empty or erased. Code chooses them, but nearly always from just below the
// highest number, signed or not. The count of entries tells whether that was so.
class DenseMapShape : public OpenTableShape {
 public:
  struct Layout {
    uint64_t entries;
    uint64_t buckets;
    uint64_t bucket_count;
    Range room;  // of a SmallDenseMap, which has the buckets or their pointer there, and says which in the entries' low
                 // bit
  };

  DenseMapShape(const Die& element, trace::TypeId storage, const Layout& layout)
      : OpenTableShape(element, storage, std::nullopt), layout_(layout) {}

 private:
  Slots slots_of(Walk& walk, uint64_t table) const override {
    if (layout_.room.size() != 0 && walk.number(table + layout_.entries, 1) % 2 != 0)
      return {table + layout_.room.begin, layout_.room.size() / stride(walk)};
    const uint64_t slot = table + layout_.buckets;
    return {walk.word(slot), walk.number(table + layout_.bucket_count, kUnsignedSize), {slot, slot + kWordSize}};
  }

  std::vector<bool> full_slots(Walk& walk, uint64_t table, const Slots& slots) const override {
    const uint64_t entries = walk.number(table + layout_.entries, kUnsignedSize) >> (layout_.room.size() != 0);
    if (key_size_ == 0) key_size_ = std::max<uint64_t>(first_scalar_size(walk.types(), element(walk)), 1);
    const uint64_t highest = UINT64_MAX >> 8 * (kWordSize - key_size_);
    const uint64_t reach = key_size_ == kWordSize ? 1 << 16 : 1;  // a pointer's are shifted past its alignment
    std::vector<bool> is_full(slots.count);
    for (const uint64_t top : {highest, highest / 2, highest / 2 + 1}) {
      for (uint64_t slot = 0; slot < slots.count; ++slot)
        is_full[slot] = top - walk.number(slots.first + slot * stride(walk), key_size_) > reach;
      if (static_cast<uint64_t>(std::count(is_full.begin(), is_full.end(), true)) == entries) return is_full;
    }
    return {};
  }

  Layout layout_;
  mutable uint64_t key_size_ = 0;
};

ShapePointer make_dense_map_shape(TypeTable& types, NativeType& type) {
  const std::optional<Found> buckets = types.find_member(type.die, {"Buckets"}),
                             room = types.find_member(type.die, {"storage"});
  const std::optional<uint64_t> entries = types.offset_of(type.die, {"NumEntries"}),
                                count = types.offset_of(type.die, {"NumBuckets"});
  Die element = buckets ? pointee_of(buckets->type) : type_argument(type.die, "BucketT");
  if (!element) element = value_type_of(types, type);
  if (!element || !entries || !(room || (buckets && count))) return make_unknown_layout_shape(types, type);
  return std::make_unique<DenseMapShape>(
      element, storage_of(types, type),
      room ? DenseMapShape::Layout{*entries, room->offset, room->offset + kWordSize, range_of(types, *room)}
           : DenseMapShape::Layout{*entries, buckets->offset, *count});
}

// A slot points at a node of the key's length, the value and the key's text. An empty or erased one points at no block.
class StringMapShape : public OpenTableShape {
 public:
  StringMapShape(const Die& value, trace::TypeId storage, uint64_t value_offset, uint64_t table, uint64_t count)
      : OpenTableShape(value, storage, value_offset), table_(table), count_(count) {}

 private:
  Slots slots_of(Walk& walk, uint64_t map) const override {
    return {
        walk.word(map + table_), walk.number(map + count_, kUnsignedSize), {map + table_, map + table_ + kWordSize}};
  }

  std::vector<bool> full_slots(Walk& walk, uint64_t /*map*/, const Slots& slots) const override {
    std::vector<bool> is_full(slots.count);
    for (uint64_t slot = 0; slot < slots.count; ++slot)
      is_full[slot] = static_cast<int64_t>(walk.word(slots.first + slot * kWordSize)) > 0;
    return is_full;
  }

  uint64_t table_;
  uint64_t count_;
};

ShapePointer make_string_map_shape(TypeTable& types, NativeType& type) {
  const Die value = first_type_argument(type.die);
  const std::optional<uint64_t> table = types.offset_of(type.die, {"TheTable"}),
                                count = types.offset_of(type.die, {"NumBuckets"});
  if (!value || !table || !count) return make_unknown_layout_shape(types, type);
  return std::make_unique<StringMapShape>(value, storage_of(types, type),
                                          std::max(kWordSize, types.alignment(types.of(value))), *table, *count);
}

// While it is small, the pointers fill the start of its room. Afterwards they are hashed, among negative marks.
class SmallPointerSetShape : public OpenTableShape {
 public:
  struct Layout {
    uint64_t array;
    uint64_t capacity;
    uint64_t used;  // of the room
    Range room;
  };

  SmallPointerSetShape(const Die& element, trace::TypeId storage, const Layout& layout)
      : OpenTableShape(element, storage, std::nullopt), layout_(layout) {}

 private:
  Slots slots_of(Walk& walk, uint64_t set) const override {
    const uint64_t slot = set + layout_.array, first = walk.word(slot);
    if (first == set + layout_.room.begin) return {first, layout_.room.size() / stride(walk)};
    return {first, walk.number(set + layout_.capacity, kUnsignedSize), {slot, slot + kWordSize}};
  }

  std::vector<bool> full_slots(Walk& walk, uint64_t set, const Slots& slots) const override {
    const bool is_small = slots.pointers.size() == 0;
    const uint64_t used = is_small ? walk.number(set + layout_.used, kUnsignedSize) : slots.count;
    if (!is_small) walk.heap().explain(set + layout_.room.begin, layout_.room.size());
    std::vector<bool> is_full(slots.count);
    for (uint64_t slot = 0; slot < std::min(used, slots.count); ++slot)
      is_full[slot] = static_cast<int64_t>(walk.word(slots.first + slot * kWordSize)) >= 0;
    return is_full;
  }

  Layout layout_;
};

ShapePointer make_small_pointer_set_shape(TypeTable& types, NativeType& type) {
  const Die element = first_type_argument(type.die);
  const std::optional<uint64_t> array = types.offset_of(type.die, {"CurArray"}),
                                capacity = types.offset_of(type.die, {"CurArraySize"});
  const std::optional<uint64_t> used = types.offset_of(type.die, {"NumNonEmpty", "NumEntries"});
  const std::optional<Found> room = types.find_member(type.die, {"SmallStorage"});
  if (types.of(element).size != kWordSize || !array || !capacity || !used || !room)
    return make_unknown_layout_shape(types, type);
  return std::make_unique<SmallPointerSetShape>(
      element, storage_of(types, type), SmallPointerSetShape::Layout{*array, *capacity, *used, range_of(types, *room)});
}

ShapePointer make_llvm_optional_shape(TypeTable& types, NativeType& type) {
  const std::optional<Found> flag = types.find_member(type.die, {"hasVal"});
  return flag ? make_flagged_value_shape(types, type, flag, types.find_member(type.die, {"value", "val"}))
              : nullptr;  // some types have a storage of their own
}

// Its table of functions is kept as a tagged integer, so the class is not recognised by its structure.
ShapePointer make_unique_function_shape(TypeTable& types, NativeType& type) {
  const std::optional<Found> storage = types.find_member(type.die, {"StorageUnion"});
  const std::optional<uint64_t> table = types.offset_of(type.die, {"CallbackAndInlineFlag"});
  if (!storage || !table) return make_unknown_layout_shape(types, type);
  return make_erased_layout_shape({.storage = range_of(types, *storage), .tables = {*table}});
}

}  // namespace

LibraryTypes llvm_types() {
  static constexpr LibraryType kTypes[] = {
      {"llvm::SmallVector", make_llvm_vector_shape},
      {"llvm::DenseMap", make_dense_map_shape},
      {"llvm::SmallDenseMap", make_dense_map_shape},
      {"llvm::detail::DenseSetImpl"},
      {"llvm::detail::DenseSetPair"},
      {"llvm::StringMap", make_string_map_shape},
      {"llvm::SmallPtrSet", make_small_pointer_set_shape},
      {"llvm::SmallSet"},
      {"llvm::MapVector"},
      {"llvm::SetVector"},
      {"llvm::Optional", make_llvm_optional_shape},
      {"llvm::unique_function", make_unique_function_shape},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
