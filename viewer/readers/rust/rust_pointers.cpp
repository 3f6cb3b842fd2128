#include "readers/rust/rust_pointers.h"

#include <algorithm>

#include "names/brackets.h"
#include "names/type_names.h"
#include "readers/dwarf/standard_library.h"
#include "readers/dwarf/unknown_layout.h"
#include "readers/rust/tasks.h"

namespace heapscope::readers::native {
namespace {

// What a Box, Rc or Arc points at. Pointers to slices and trait objects have a second word: a length or a vtable.
class Pointee {
 public:
  enum class Kind : uint8_t { kSized, kSlice, kDynamic };

  struct Value {
    Contents contents;
    uint64_t size = 0;
  };

  Pointee(Kind kind, const Die& type, std::string name) : kind_(kind), type_(type), name_(std::move(name)) {}

  // The value in the block that the pointer at `slot` leads to.
  Value value_at(Walk& walk, uint64_t slot, bool is_counted) const {
    TypeTable& types = walk.types();
    NodeId block = walk.block_starting_at(walk.word(slot));
    if (block == kNoNode) return {};
    uint64_t extra = walk.word(slot + kWordSize);
    NativeType* type = &types.of(type_);
    Value value{{block}, type->size};
    uint64_t alignment = types.alignment(*type);
    if (kind_ == Kind::kSlice) {
      value.size *= extra;
      value.contents.count = extra;
    } else if (kind_ == Kind::kDynamic) {  // a vtable begins with the drop function, the size and the alignment
      value.size = walk.word(extra + kWordSize);
      alignment = walk.word(extra + 2 * kWordSize);
      type = dynamic_type(walk, block, extra, value.size);
    }
    value.contents.type = type;
    value.contents.address = walk.block(block).address + (is_counted ? rust_value_offset(alignment) : 0);
    if (kind_ != Kind::kSlice && type) {
      value.contents.id = types.id(*type);
    } else {
      value.contents.id = types.id_without_layout(
          Language::kRust, name_, kind_ == Kind::kSlice ? trace::TypeRole::kStorage : trace::TypeRole::kObject);
    }
    return value;
  }

 private:
  // The allocation stack is consulted first, because LLVM merges the drop functions of types that are alike.
  static NativeType* dynamic_type(Walk& walk, NodeId block, uint64_t vtable, uint64_t size) {
    NativeType* type = walk.stack_type(block).type;
    if (type && type->size == size) return type;
    Die dropped = first_type_argument(walk.vtables().function_at(walk.word(vtable)));
    return dropped && walk.types().of(dropped).size == size ? &walk.types().of(dropped) : nullptr;
  }

  Kind kind_;
  Die type_;
  std::string name_;
};

class BoxShape : public Shape {
 public:
  explicit BoxShape(Pointee pointee) : Shape(Strength::kStrong), pointee_(std::move(pointee)) {}

  void read(Walk& walk, const Place& place) const override {
    Pointee::Value value = pointee_.value_at(walk, place.address, false);
    if (!value.contents || !block_fits(walk.block(value.contents.block), value.size)) return walk.link_raw(place);
    walk.link(place, place.address, value.contents.block, Strength::kStrong);
    walk.adopt(value.contents, place.trust);
  }

  // A value without bytes has no block.
  Evidence weigh(Walk& walk, uint64_t address) const override {
    const Pointee::Value value = pointee_.value_at(walk, address, false);
    if (!value.contents) return walk.word(address) - 1 < kPageSize ? 0 : kContradiction;
    return value.size != 0 && block_fits(walk.block(value.contents.block), value.size) ? 1 : kContradiction;
  }

 private:
  Pointee pointee_;
};

// Rc, Arc and their Weak.
class CountedPointerShape : public Shape {
 public:
  CountedPointerShape(Strength strength, uint64_t offset, Pointee pointee)
      : Shape(strength), offset_(offset), pointee_(std::move(pointee)) {}

  void read(Walk& walk, const Place& place) const override {
    Place slot = inside(place, offset_);
    const Counted* counted = walk.count_checker().find(walk.word(slot.address));
    if (!counted && place.trust != Trust::kGuess) {
      Pointee::Value value = pointee_.value_at(walk, slot.address, true);
      counted = adopt_rust_counted(walk, value.contents, value.size);
    }
    counted ? walk.link_counted(slot, *counted, strength()) : walk.link_raw(slot);
  }

  Evidence weigh(Walk& walk, uint64_t address) const override {
    const bool is_weak = strength() == Strength::kWeak;
    if (is_weak && walk.word(address + offset_) == UINT64_MAX) return 1;  // from Weak::new
    const Pointee::Value value = pointee_.value_at(walk, address + offset_, true);
    const std::optional<Counted> counted = rust_counts_of(walk, value.contents, value.size);
    return counted && (is_weak ? counted->weak : counted->strong) > 0 ? 1 : kContradiction;
  }

 private:
  uint64_t offset_;
  Pointee pointee_;
};

// `pointer` is thin, or a struct of two words. `sized` is the pointee or, for a slice, its element.
Pointee describe_pointee(TypeTable& types, const Die& pointer, const Die& sized, std::string_view name) {
  Pointee::Kind kind = is_pointer(pointer)                      ? Pointee::Kind::kSized
                       : types.find_member(pointer, {"vtable"}) ? Pointee::Kind::kDynamic
                                                                : Pointee::Kind::kSlice;
  return {kind, sized, names::tidy_rust_name(name)};
}

}  // namespace

bool has_rust_types(const Heap& heap) {
  return std::ranges::any_of(heap.process().modules, [](const LoadedModule& module) {
    return module.file->describes_types() && module.file->find_symbol("rust_eh_personality");
  });
}

std::optional<Counted> rust_counts_of(Walk& walk, const Contents& value, uint64_t size) {
  if (!value) return std::nullopt;
  const trace::Block& block = walk.block(value.block);
  uint64_t strong = walk.word(block.address);
  uint64_t weak = walk.word(block.address + kWordSize);
  bool fills_block = block_fits(block, round_up(value.address + size, kWordSize) - block.address);
  if (!fills_block || strong > INT32_MAX || weak > INT32_MAX || weak == 0) return std::nullopt;
  return Counted{.control = block.address,
                 .node = value.block,
                 .strong = static_cast<uint32_t>(strong),
                 .weak = static_cast<uint32_t>(weak - (strong > 0)),
                 .is_rust = true};
}

const Counted* adopt_rust_counted(Walk& walk, const Contents& value, uint64_t size) {
  const std::optional<Counted> counted = rust_counts_of(walk, value, size);
  if (!counted || walk.heap().is_claimed(value.block)) return nullptr;
  Contents living = value;
  if (counted->strong == 0) living.type = nullptr;
  walk.adopt(living, Trust::kCertain);
  walk.types().set_header_size(value.id, value.address - counted->control);
  walk.count_checker().add(*counted);
  return walk.count_checker().find(counted->control);
}

ShapePointer make_rust_pointer_shape(TypeTable& types, NativeType& type) {
  if (ShapePointer task = make_rust_task_shape(types, type)) return task;
  std::string_view argument = names::first_argument(type.die.name());
  if (type.die.name().starts_with("alloc::boxed::Box<")) {
    std::optional<Found> elements = types.find_member(type.die, {"data_ptr"});
    Die sized = pointee_of(elements ? elements->type : type.die);
    return std::make_unique<BoxShape>(describe_pointee(types, type.die, sized, argument));
  }

  const std::string& name = type.library_name;
  bool is_strong = name == "alloc::rc::Rc" || name == "alloc::sync::Arc";
  if (!is_strong && name != "alloc::rc::Weak" && name != "alloc::sync::Weak") return nullptr;
  std::optional<Found> pointer = types.find_member(type.die, {"pointer"});
  if (!pointer) return make_unknown_layout_shape(types, type);
  return std::make_unique<CountedPointerShape>(
      is_strong ? Strength::kStrong : Strength::kWeak, pointer->offset,
      describe_pointee(types, pointer->type, first_type_argument(type.die), argument));
}

}  // namespace heapscope::readers::native
