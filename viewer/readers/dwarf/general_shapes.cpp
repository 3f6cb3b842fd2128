#include <algorithm>

#include "names/brackets.h"
#include "readers/dwarf/coroutine_frames.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

Strength strongest(Strength strength, const std::vector<Part>& parts) {
  for (const Part& part : parts) strength = std::min(strength, part.shape->strength());
  return strength;
}

Evidence weigh_parts(Walk& walk, uint64_t address, const std::vector<Part>& parts) {
  Evidence sum = 0;
  for (const Part& part : parts) {
    if (sum >= 0 && part.trust != Trust::kGuess) sum += part.shape->weigh(walk, address + part.offset);
  }
  return sum;
}

class PointerShape : public Shape {
 public:
  explicit PointerShape(const Die& pointee) : Shape(Strength::kRaw), pointee_(pointee) {}

  void read(Walk& walk, const Place& place) const override { walk.link_raw(place, pointee_); }

  bool is_plausible(Walk& walk, uint64_t address) const override {
    // Programs keep numbers in a void*, and small ones or -1 as marks in any pointer.
    uint64_t value = walk.word(address);
    return !without_aliases(pointee_) || value + kPageSize < 2 * kPageSize || walk.heap().memory().mapping_at(value);
  }

 private:
  Die pointee_;
};

class ArrayShape : public Shape {
 public:
  ArrayShape(const Shape& element, uint64_t stride, uint64_t count)
      : Shape(element.strength()), element_(element), stride_(stride), count_(count) {}

  void read(Walk& walk, const Place& place) const override {
    for (uint64_t index = 0; index < count_; ++index)
      walk.read_element(inside(place, index * stride_), element_, index);
  }

 private:
  const Shape& element_;
  uint64_t stride_;
  uint64_t count_;
};

// The object itself, or one of its virtual bases with the ordinary bases of that.
struct Subobject {
  std::string name;
  size_t derived = 0;           // the subobject through which it is found
  uint64_t derived_offset = 0;  // of the vtable pointer in that
  uint64_t vtable_slot = 0;
  std::vector<Part> parts;
};

class RecordShape : public Shape {
 public:
  RecordShape(Strength strength, std::vector<Subobject> subobjects)
      : Shape(strength), subobjects_(std::move(subobjects)) {}

  void read(Walk& walk, const Place& place) const override {
    for (const Part& part : subobjects_[0].parts) walk.read(place, part);
    if (subobjects_.size() == 1) return;
    std::vector<uint64_t> offsets = {0};
    for (const Subobject& base : std::span(subobjects_).subspan(1)) {
      uint64_t derived = offsets[base.derived] + base.derived_offset;
      const Vtable* vtable = walk.vtables().of_object(place.address + derived);
      if (!vtable) return;
      offsets.push_back(derived + walk.word(vtable->address - base.vtable_slot));
      for (const Part& part : base.parts) walk.read(inside(place, offsets.back()), part);
    }
  }

  bool is_plausible(Walk& walk, uint64_t address) const override {
    return std::all_of(subobjects_[0].parts.begin(), subobjects_[0].parts.end(), [&](const Part& part) {
      return part.trust == Trust::kGuess || part.shape->is_plausible(walk, address + part.offset);
    });
  }

  Evidence weigh(Walk& walk, uint64_t address) const override {
    return weigh_parts(walk, address, subobjects_[0].parts);
  }

 private:
  std::vector<Subobject> subobjects_;
};

class ChoiceShape : public Shape {
 public:
  struct Case {
    Alternative alternative;
    std::vector<Range> unused;
  };

  ChoiceShape(Strength strength, Range tag, std::vector<Case> cases)
      : Shape(strength), tag_(tag), cases_(std::move(cases)) {}

  void read(Walk& walk, const Place& place) const override {
    const Case* chosen = case_at(walk, place.address);
    if (!chosen) return;
    for (const Part& part : chosen->alternative.parts) walk.read(place, part);
    for (Range range : chosen->unused)
      walk.mark_unused(place.trust, {place.address + range.begin, place.address + range.end});
  }

  Evidence weigh(Walk& walk, uint64_t address) const override {
    const Case* chosen = case_at(walk, address);
    return chosen ? weigh_parts(walk, address, chosen->alternative.parts) : kContradiction;
  }

 private:
  const Case* case_at(Walk& walk, uint64_t address) const {
    uint64_t tag = walk.number(address + tag_.begin, tag_.size());
    auto chosen =
        std::find_if(cases_.begin(), cases_.end(), [&](const Case& one) { return one.alternative.tag == tag; });
    if (chosen == cases_.end())
      chosen = std::find_if(cases_.begin(), cases_.end(), [](const Case& one) { return !one.alternative.tag; });
    return chosen != cases_.end() ? &*chosen : nullptr;
  }

  Range tag_;
  std::vector<Case> cases_;
};

// The insides of a library's type get no name, apart from those that its users know.
std::string part_name(TypeTable& types, const NativeType& record, const Die& member) {
  std::string_view name = member.name();
  if (record.is_closure) return std::string(capture_name(member));
  if (record.is_coroutine_frame) return std::string(frame_variable_name(member));
  if (record.library_name.empty()) {
    return std::string(record.language == Language::kRust && name.starts_with("__") ? name.substr(2) : name);
  }
  if (record.library_name.ends_with("::pair")) return std::string(name);
  if (record.library_name == "std::_Head_base" || record.library_name == "std::__tuple_leaf") {
    std::string_view index = names::first_argument(types.scopes().own_name(record.die));
    return std::string(index.substr(0, index.find_first_not_of("0123456789")));
  }
  if (name == "_M_weak_this" || name == "__weak_this_") return "weak_from_this";
  return name == "_M_bound_args" || name == "__bound_args_" ? "arguments" : "";
}

void add_member(TypeTable& types, const NativeType& record, const Member& member, uint64_t offset,
                std::vector<Part>& parts) {
  NativeType& type = types.of(member.die.type());
  const Shape* shape = types.member_shape(record, member);
  if (!shape) return;
  const bool may_be_gone = record.library_name.ends_with("::ManuallyDrop") || record.die.tag() == DW_TAG_union_type ||
                           (record.is_coroutine_frame && !lives_as_long_as_frame(record.die, member.die));
  const bool is_cpp = record.language == Language::kCpp;
  // The standard libraries' destructors leave the targets of their users' pointers alone.
  const bool may_own = is_cpp && !record.library_name.starts_with("std::") && type.die.tag() != DW_TAG_reference_type &&
                       has_own_destructor(record.die);
  parts.push_back({offset + member.offset, shape, part_name(types, record, member.die), record.is_closure,
                   may_be_gone ? Trust::kGuess : Trust::kCertain, may_own, is_cpp && type.is_closure});
}

// Adds a class that lies at `offset` in the subobject of this index.
void add_class(TypeTable& types, NativeType& record, size_t index, uint64_t offset,
               std::vector<Subobject>& subobjects) {
  if (const Shape* shape = types.shape(record); record.has_library_shape) {
    return subobjects[index].parts.push_back({offset, shape});
  }
  for (const Member& member : members_of(record.die)) {
    if (!member.is_base) {
      add_member(types, record, member, offset, subobjects[index].parts);
      continue;
    }
    NativeType& base = types.of(member.die.type());
    if (!types.shape(base)) continue;
    if (!member.vtable_slot) {
      add_class(types, base, index, offset + member.offset, subobjects);
    } else if (const std::string& name = types.name(base); std::none_of(
                   subobjects.begin(), subobjects.end(), [&](const Subobject& one) { return one.name == name; })) {
      subobjects.push_back({name, index, offset, *member.vtable_slot});
      add_class(types, base, subobjects.size() - 1, 0, subobjects);
    }
  }
}

ShapePointer make_record_shape(TypeTable& types, NativeType& type) {
  std::vector<Subobject> subobjects(1);
  if (type.die.tag() != DW_TAG_union_type) {
    add_class(types, type, 0, 0, subobjects);
  } else if (type.language == Language::kRust) {  // MaybeUninit, and the inside of a LazyLock
    for (const Member& member : members_of(type.die)) {
      if (member.die.name() == "value") add_member(types, type, member, 0, subobjects[0].parts);
    }
  }
  Strength strength = Strength::kNone;
  for (const Subobject& subobject : subobjects) strength = strongest(strength, subobject.parts);
  return strength == Strength::kNone ? nullptr : std::make_unique<RecordShape>(strength, std::move(subobjects));
}

// Each state of a future lists its arguments, also after they were moved or dropped, and locals that may have been.
ShapePointer make_enum_shape(TypeTable& types, NativeType& type, const Variants& choice) {
  Range tag;
  if (choice.tag) tag = {choice.tag->offset, choice.tag->offset + types.of(choice.tag->die.type()).size};
  if (tag.size() > kWordSize) return nullptr;
  std::vector<Alternative> alternatives;
  for (const Variants::Variant& variant : choice.variants) {
    Alternative& alternative = alternatives.emplace_back(Alternative{.tag = variant.tag, .used = {tag}});
    if (alternative.tag && tag.size() < kWordSize) *alternative.tag &= (uint64_t{1} << 8 * tag.size()) - 1;
    Die fields = without_aliases(variant.member.type());
    bool is_suspended = type.is_closure && fields.name().starts_with("Suspend");
    if (type.is_closure && !is_suspended && fields.name() != "Unresumed") continue;
    for (const Member& member : members_of(fields)) {
      alternative.used.push_back({member.offset, member.offset + types.of(member.die.type()).size});
      add_member(types, type, member, 0, alternative.parts);
    }
    for (Part& part : alternative.parts) {
      if (is_suspended) part.trust = Trust::kGuess;
      if (!type.is_closure && !part.name.empty()) part.name = std::string(variant.member.name()) + "." + part.name;
    }
  }
  return make_choice_shape(tag, {0, type.size}, std::move(alternatives));
}

}  // namespace

ShapePointer make_choice_shape(Range tag, Range payload, std::vector<Alternative> alternatives) {
  Strength strength = Strength::kNone;
  std::vector<ChoiceShape::Case> cases;
  for (Alternative& alternative : alternatives) {
    strength = strongest(strength, alternative.parts);
    alternative.used.push_back({payload.end, payload.end});
    std::sort(alternative.used.begin(), alternative.used.end(), [](Range a, Range b) { return a.begin < b.begin; });
    std::vector<Range> unused;
    uint64_t free_from = payload.begin;
    for (Range used : alternative.used) {
      if (used.begin >= free_from + kWordSize) unused.push_back({free_from, used.begin});
      free_from = std::max(free_from, used.end);
    }
    cases.push_back({std::move(alternative), std::move(unused)});
  }
  return strength == Strength::kNone ? nullptr : std::make_unique<ChoiceShape>(strength, tag, std::move(cases));
}

ShapePointer make_general_shape(TypeTable& types, NativeType& type) {
  if (is_pointer(type.die)) {
    if (is_function_pointer(type.die)) return nullptr;
    return std::make_unique<PointerShape>(type.die.type());
  }
  if (type.die.tag() == DW_TAG_array_type) {
    NativeType& element = types.of(type.die.type());
    const Shape* shape = type.size != 0 ? types.shape(element) : nullptr;
    return shape ? std::make_unique<ArrayShape>(*shape, element.size, element_count(type.die)) : nullptr;
  }
  if (!type.die.is_record()) return nullptr;
  std::optional<Variants> choice = type.language == Language::kRust ? variants_of(type.die) : std::nullopt;
  return choice ? make_enum_shape(types, type, *choice) : make_record_shape(types, type);
}

}  // namespace heapscope::readers::native
