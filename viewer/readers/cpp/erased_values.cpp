#include "readers/cpp/erased_values.h"

#include <algorithm>

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

constexpr int kDeepestPart = 12;

class ErasedValueShape : public Shape {
 public:
  explicit ErasedValueShape(ErasedLayout layout) : Shape(Strength::kStrong), layout_(std::move(layout)) {}

  // The structure is only a sign of what the class does, so the value is no more than likely.
  void read(Walk& walk, const Place& place) const override {
    Place storage = inside(place, layout_.storage.begin);
    storage.trust = std::max(place.trust, Trust::kLikely);
    if (NativeType* value = value_at(walk, place.address)) read_value(walk, storage, *value);
    for (const uint64_t offset : layout_.void_pointers)
      walk.link_raw({place.owner, place.address + offset, place.path, place.trust, true});
  }

 private:
  NativeType* value_at(Walk& walk, uint64_t address) const {
    for (const uint64_t offset : layout_.code) {
      if (NativeType* value = walk.code_types().held_value(walk.word(address + offset))) return value;
    }
    for (const uint64_t offset : layout_.tables) {
      const uint64_t table = round_down(walk.word(address + offset), kWordSize);
      NativeType* value = walk.heap().module_at(table) ? walk.code_types().held_value(walk.word(table)) : nullptr;
      if (value) return value;
    }
    return nullptr;
  }

  void read_value(Walk& walk, const Place& storage, NativeType& value) const {
    const Shape* shape = walk.types().shape(value);
    const NodeId box = walk.unclaimed_block(walk.word(storage.address), value.size);
    const bool fits = layout_.is_buffer && value.size <= layout_.storage.size();
    // A small value's first word may be its own pointer to a block that happens to have the value's size.
    if (fits && (box == kNoNode || !shape || shape->strength() == Strength::kRaw || walk.heap().counts(box))) {
      if (shape && shape->is_plausible(walk, storage.address)) read_held_value(walk, storage, value);
      return;
    }
    if (box == kNoNode) return;
    const Contents contents = {box, walk.types().id(value), &value, walk.block(box).address};
    // An object of the program's own class may only be referred to, as by boost::ref.
    if (!value.is_closure && value.library_name.empty()) return walk.link_with_deleter(storage, contents);
    walk.link(storage, storage.address, box, Strength::kStrong);
    walk.adopt(contents, storage.trust);
  }

  ErasedLayout layout_;
};

// Whether the type is an array of bytes, a union, or a class that has nothing else.
bool is_raw_storage(TypeTable& types, NativeType& type, int depth = 0) {
  if (type.die.tag() == DW_TAG_array_type) {
    const NativeType& element = types.of(type.die.type());
    return element.size == 1 || (is_pointer(element.die) && !without_aliases(pointee_of(element.die)));
  }
  if (type.die.tag() == DW_TAG_union_type) return true;
  const std::vector<Member> members = type.die.is_record() ? members_of(type.die) : std::vector<Member>();
  return members.size() == 1 && depth < kDeepestPart &&
         is_raw_storage(types, types.of(members[0].die.type()), depth + 1);
}

bool is_table_of_functions(TypeTable& types, Die table) {
  for (int depth = 0; depth < kDeepestPart && !is_function_pointer(table); ++depth) {
    const NativeType& record = types.of(table);
    const std::vector<Member> members =
        record.die.is_record() && !record.has_vtable ? members_of(record.die) : std::vector<Member>();
    if (members.empty()) return false;
    table = members[0].die.type();
  }
  return is_function_pointer(table);
}

struct ErasedParts {
  ErasedLayout layout;
  std::vector<Range> buffers;
  bool has_destructor = false;
};

// Returns false if the class or a base has a member that no such class would.
bool add_erased_parts(TypeTable& types, NativeType& record, uint64_t offset, ErasedParts& parts, int depth = 0) {
  if (depth > kDeepestPart || record.has_vtable) return false;
  const bool has_only_such = std::ranges::all_of(members_of(record.die), [&](const Member& member) {
    NativeType& type = types.of(member.die.type());
    const uint64_t begin = offset + member.offset;
    if (member.is_base) return add_erased_parts(types, type, begin, parts, depth + 1);
    if (is_function_pointer(type.die)) {
      parts.layout.code.push_back(begin);
    } else if (is_pointer(type.die) && !without_aliases(pointee_of(type.die))) {
      parts.layout.void_pointers.push_back(begin);
    } else if (is_pointer(type.die)) {
      parts.layout.tables.push_back(begin);
      return is_table_of_functions(types, pointee_of(type.die));
    } else if (type.size >= kWordSize && is_raw_storage(types, type)) {
      parts.buffers.push_back({begin, begin + type.size});
    } else {
      return type.size < kWordSize || type.die.tag() == DW_TAG_base_type;
    }
    return true;
  });
  parts.has_destructor |= has_only_such && has_own_destructor(record.die);
  return has_only_such;
}

}  // namespace

ShapePointer make_erased_layout_shape(ErasedLayout layout) {
  return std::make_unique<ErasedValueShape>(std::move(layout));
}

ShapePointer make_erased_value_shape(TypeTable& types, NativeType& type) {
  ErasedParts parts;
  if (type.die.tag() == DW_TAG_union_type || !add_erased_parts(types, type, 0, parts) || !parts.has_destructor)
    return nullptr;
  ErasedLayout& layout = parts.layout;
  layout.is_buffer = !parts.buffers.empty();
  const size_t storages = layout.is_buffer ? parts.buffers.size() : layout.void_pointers.size();
  if (storages != 1 || (layout.code.empty() && layout.tables.empty())) return nullptr;
  layout.storage =
      layout.is_buffer ? parts.buffers[0] : Range{layout.void_pointers[0], layout.void_pointers[0] + kWordSize};
  return make_erased_layout_shape(std::move(layout));
}

void read_held_value(Walk& walk, Place place, NativeType& value) {
  if (place.path == 0 && value.is_closure) place.path = kEnclosedPath;
  place.may_own = false;
  if (const Shape* shape = walk.types().shape(value)) shape->read(walk, place);
}

}  // namespace heapscope::readers::native
