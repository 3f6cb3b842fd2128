#include "readers/cpp/cpp_wrappers.h"

#include "readers/cpp/erased_values.h"
#include "readers/cpp/libraries.h"
#include "readers/dwarf/unknown_layout.h"
#include "readers/dwarf/walk.h"

// optional, variant, function and any: types that hold one value, or none.
namespace heapscope::readers::native {

Alternative holding(TypeTable& types, uint64_t tag, Range payload, const Die& value) {
  NativeType& type = types.of(value);
  Alternative alternative{.tag = tag,
                          .used = {type.size != 0 ? Range{payload.begin, payload.begin + type.size} : payload}};
  if (const Shape* shape = types.shape(type)) alternative.parts.push_back({payload.begin, shape});
  return alternative;
}

ShapePointer make_flagged_value_shape(TypeTable& types, NativeType& type, const std::optional<Found>& flag,
                                      const std::optional<Found>& value) {
  if (!flag || !value || !value->type) return make_unknown_layout_shape(types, type);
  Range payload = range_of(types, *value);
  return make_choice_shape(range_of(types, *flag), payload, {{.tag = 0}, holding(types, 1, payload, value->type)});
}

namespace {

ShapePointer make_optional_shape(TypeTable& types, NativeType& type) {
  return make_flagged_value_shape(types, type, types.find_member(type.die, {"_M_engaged", "__engaged_"}),
                                  types.find_member(type.die, {"_M_value", "__val_"}));
}

// The alternatives are a chain of unions, each of the first and the rest.
ShapePointer make_variant_shape(TypeTable& types, NativeType& type) {
  std::optional<Found> index = types.find_member(type.die, {"_M_index", "__index"});
  std::optional<Found> storage = types.find_member(type.die, {"_M_u", "__data"});
  if (!index || !storage) return make_unknown_layout_shape(types, type);
  Range payload = range_of(types, *storage);
  std::vector<Alternative> alternatives;
  constexpr size_t kMostAlternatives = 1000;  // ends a loop in a damaged file
  for (Die rest = storage->type; rest && alternatives.size() < kMostAlternatives;) {
    std::vector<Member> members = members_of(types.of(std::exchange(rest, {})).die);
    for (const Member& member : members) {
      std::string_view name = member.die.name();
      if (name == "_M_rest" || name == "__tail") rest = member.die.type();
      if (name != "_M_first" && name != "__head") continue;
      alternatives.push_back(
          holding(types, alternatives.size(), payload, first_type_argument(types.of(member.die.type()).die)));
    }
  }
  return make_choice_shape(range_of(types, *index), payload, std::move(alternatives));
}

void read_boxed(Walk& walk, const Place& slot, NativeType& value) {
  NodeId box = walk.block_starting_at(walk.word(slot.address));
  if (box == kNoNode || !block_fits(walk.block(box), value.size)) return walk.link_raw(slot);
  walk.link(slot, slot.address, box, Strength::kStrong);
  walk.adopt({box, walk.types().id(value), &value, walk.block(box).address}, slot.trust);
}

// any, and libstdc++'s function. They point at a function of a template whose last argument is the value's type.
class ManagedShape : public Shape {
 public:
  ManagedShape(uint64_t manager, Range storage) : Shape(Strength::kStrong), manager_(manager), storage_(storage) {}

  void read(Walk& walk, const Place& place) const override {
    Place storage = inside(place, storage_.begin);
    uint64_t end = place.address + storage_.end;
    uint64_t code = walk.word(place.address + manager_);
    if (code == 0) return walk.mark_unused(place.trust, {storage.address, end});
    NativeType* manager = walk.vtables().class_of_function(code);
    NativeType* value = manager ? value_of(walk.types(), *manager) : nullptr;
    if (!value) return walk.link_raw(storage);

    if (is_boxed(walk, *manager, *value, storage.address)) {
      read_boxed(walk, storage, *value);
      walk.mark_unused(place.trust, {storage.address + kWordSize, end});
    } else {
      read_held_value(walk, storage, *value);
    }
  }

 private:
  NativeType* value_of(TypeTable& types, NativeType& manager) const {
    auto [entry, is_new] = values_.try_emplace(&manager);
    if (!is_new) return entry->second;
    std::vector<Die> arguments = type_arguments(manager.die);
    if (std::optional<Found> base = types.find_member(manager.die, {"_Base_manager<"}))
      arguments = type_arguments(types.of(base->type).die);
    if (!arguments.empty() && types.of(arguments.back()).size != 0) entry->second = &types.of(arguments.back());
    return entry->second;
  }

  // A std::function stores a value inline only if it is small and trivially copyable. Debug information does not show
  // the latter, so the stack that allocated the first word's target decides the remaining cases.
  bool is_boxed(Walk& walk, NativeType& manager, NativeType& value, uint64_t storage) const {
    const std::string& name = manager.library_name;
    if (!name.starts_with("std::_Function"))
      return name.ends_with("_Manager_external") || name.ends_with("_LargeHandler");
    const Shape* shape = walk.types().shape(value);
    if (value.size > storage_.size() || (shape && shape->strength() != Strength::kRaw)) return true;
    NodeId target = walk.block_starting_at(walk.word(storage));
    return target != kNoNode && walk.stack_type(target).id == walk.types().id(value);
  }

  uint64_t manager_;
  Range storage_;
  mutable absl::flat_hash_map<const NativeType*, NativeType*> values_;  // by manager
};

// libc++'s function points at an object with a vtable, in its own buffer or in a block, and that holds the value.
class VirtualFunctionShape : public Shape {
 public:
  explicit VirtualFunctionShape(uint64_t pointer) : Shape(Strength::kStrong), pointer_(pointer) {}

  void read(Walk& walk, const Place& place) const override {
    Place slot = inside(place, pointer_);
    uint64_t holder = walk.word(slot.address);
    if (holder != place.address) walk.mark_unused(place.trust, {place.address, slot.address});
    Vtable* vtable = holder != 0 ? walk.vtables().of_object(holder) : nullptr;
    NativeType* type = vtable ? walk.vtables().type(*vtable) : nullptr;
    Die argument = type ? first_type_argument(type->die) : Die();
    if (!argument) return walk.link_raw(slot);

    NativeType& value = walk.types().of(argument);
    uint64_t offset = std::max(kWordSize, walk.types().alignment(value));
    NodeId box = walk.block_starting_at(holder);
    if (holder == place.address) {
      read_held_value(walk, inside(place, offset), value);
      walk.mark_unused(place.trust, {place.address + type->size, slot.address + kWordSize});
    } else if (box != kNoNode && block_fits(walk.block(box), type->size)) {
      walk.link(place, slot.address, box, Strength::kStrong);
      walk.adopt({box, walk.types().id(value), &value, holder + offset}, place.trust);
    }
  }

 private:
  uint64_t pointer_;
};

ShapePointer make_erased_shape(TypeTable& types, NativeType& type) {
  std::optional<Found> manager = types.find_member(type.die, {"_M_manager", "__h", "__h_"});
  std::optional<Found> storage = types.find_member(type.die, {"_M_functor", "_M_storage", "__s", "__s_"});
  if (manager && storage) return std::make_unique<ManagedShape>(manager->offset, range_of(types, *storage));
  std::optional<Found> buffer = types.find_member(type.die, {"__buf_"});
  if (!buffer || buffer->offset != 0 || types.find_member(type.die, {"__policy_"}))
    return make_unknown_layout_shape(types, type);
  return std::make_unique<VirtualFunctionShape>(range_of(types, *buffer).end);
}

}  // namespace

LibraryTypes standard_wrappers() {
  static constexpr LibraryType kTypes[] = {
      {"std::optional", make_optional_shape},
      {"std::variant", make_variant_shape},
      {"std::function", make_erased_shape},
      {"std::any", make_erased_shape},
      {"std::move_only_function", make_erased_value_shape},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
