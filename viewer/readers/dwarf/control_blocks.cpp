#include "readers/dwarf/control_blocks.h"

#include "names/brackets.h"
#include "names/type_names.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

// libstdc++ has two counts of 32 bits after the vtable pointer. libc++ has two of 64, each stored as one less.
constexpr uint64_t header_size(bool is_libcxx) { return (is_libcxx ? 3 : 2) * kWordSize; }

std::optional<Counted> read_counts(Walk& walk, uint64_t address, bool is_libcxx) {
  uint64_t strong = is_libcxx ? walk.word(address + 8) + 1 : walk.number(address + 8, 4);
  uint64_t weak = is_libcxx ? walk.word(address + 16) + 1 : walk.number(address + 12, 4);
  if (strong > INT32_MAX || weak > INT32_MAX || (strong > 0 && weak == 0)) return std::nullopt;
  return Counted{
      .control = address, .strong = static_cast<uint32_t>(strong), .weak = static_cast<uint32_t>(weak - (strong > 0))};
}

// The object's address ends a control block with a deleter. Where a walked block ends is known only roughly, and what
// lies beyond the end is stale, so the first word that can be the last is taken.
uint64_t last_pointer_offset(Walk& walk, NodeId node) {
  const trace::Block& block = walk.block(node);
  for (uint64_t offset = header_size(false); is_walked(block) && offset + kWordSize < block.size; offset += kWordSize) {
    if (block_fits(block, offset + kWordSize) && walk.block_starting_at(walk.word(block.address + offset)) != kNoNode)
      return offset;
  }
  return block.size - kWordSize;
}

// The name of the second template argument: the deleter, in the classes that have one.
std::string_view after_first_argument(std::string_view name) {
  std::string_view first = names::first_argument(name);
  std::string_view rest = name.substr(first.data() + first.size() - name.data());
  return rest.substr(std::min(rest.size(), rest.find_first_not_of(", ")));
}

constexpr std::string_view kBoostControl = "boost::detail::sp_counted_impl_p";

// All have a pointer to the object, but make_shared leaves it null and keeps the object in the deleter.
ControlLayout boost_control_layout(TypeTable& types, std::string_view class_name, NativeType* type) {
  const std::string_view deleter = after_first_argument(class_name);
  const bool is_in_place =
      deleter.starts_with("boost::detail::sp_ms_deleter<") || deleter.starts_with("boost::detail::sp_as_deleter<");
  ControlLayout layout{.kind = is_in_place ? ControlKind::kInPlace : ControlKind::kPointer,
                       .pointer_name = "boost::shared_ptr",
                       .type = type,
                       .offset = is_in_place ? 0 : header_size(false)};
  if (!type) return layout;
  const std::optional<Found> pointer = types.find_member(type->die, {"px_", "ptr", "p_"});
  if (is_in_place) layout.offset = types.offset_of(type->die, {"storage_"}).value_or(0);
  if (pointer && layout.offset != 0) layout.object = &types.of(pointee_of(pointer->type));
  return layout;
}

}  // namespace

trace::TypeId control_block_id(TypeTable& types, const ControlLayout& layout) {
  return types.id_without_layout(Language::kCpp, std::string(layout.pointer_name) + " control block",
                                 trace::TypeRole::kSideTable);
}

std::optional<ControlLayout> control_layout(TypeTable& types, std::string_view class_name, NativeType* type) {
  const std::string template_name = names::without_arguments(class_name);
  if (template_name.starts_with(kBoostControl)) return boost_control_layout(types, class_name, type);
  ControlLayout layout{.is_libcxx = template_name.starts_with("std::__shared_ptr_"), .type = type};
  if (template_name == "std::_Sp_counted_ptr" || template_name == "std::_Sp_counted_deleter" ||
      template_name == "std::__shared_ptr_pointer") {
    layout.kind = ControlKind::kPointer;
    if (template_name != "std::_Sp_counted_deleter") layout.offset = header_size(layout.is_libcxx);
  } else if (template_name == "std::_Sp_counted_array") {
    layout.kind = ControlKind::kArray;
  } else if (template_name != "std::_Sp_counted_ptr_inplace" && template_name != "std::__shared_ptr_emplace") {
    return std::nullopt;
  }
  if (!type) return layout;

  Die object = first_type_argument(type->die);
  std::optional<Found> member;
  if (layout.kind == ControlKind::kInPlace) {
    member = types.find_member(type->die, {"_M_storage", "__storage_"});
    if (!object && member) object = first_type_argument(types.of(member->type).die);
    // libc++ keeps an allocator that has state before the object.
    std::vector<Die> arguments = type_arguments(type->die);
    if (member && layout.is_libcxx && arguments.size() == 2 && types.of(arguments[1]).size > 1) {
      member->offset = round_up(member->offset + types.of(arguments[1]).size, types.alignment(types.of(object)));
    }
  } else if (layout.kind == ControlKind::kPointer) {
    member = types.find_member(type->die, {"_M_ptr", "__data_", "__ptr_"});
    object = pointee_of(object || !member ? object : member->type);
  } else {
    member = types.find_member(type->die, {"_M_n"});
    // GCC may leave out the argument of std::allocator, but not that of its base.
    const std::optional<Found> base = types.find_member(object, {"__new_allocator<"});
    object = first_type_argument(types.of(base ? base->type : object).die);
  }
  if (member) layout.offset = member->offset;
  if (object && member) layout.object = &types.of(object);
  return layout;
}

ControlBlocks::Class& ControlBlocks::class_of(Vtable& vtable, NodeId block) {
  auto [entry, is_new] = classes_.try_emplace(&vtable);
  Class& control = entry->second;
  if (!is_new || vtable.base_offset != 0 || !control_layout(walk_.types(), vtable.class_name, nullptr)) return control;

  NativeType* type = walk_.vtables().type(vtable);
  if (const StackType& allocated = walk_.stack_type(block); !type && allocated.kind == StackType::Kind::kControlBlock)
    type = allocated.type;
  control.layout = control_layout(walk_.types(), vtable.class_name, type && type->size != 0 ? type : nullptr);
  control.object_name = names::tidy_cpp_name(names::first_argument(vtable.class_name));
  const bool has_pointer = control.layout->kind == ControlKind::kPointer;
  if (control.object_name.ends_with('*') && (has_pointer || vtable.template_name.starts_with(kBoostControl)))
    control.object_name.pop_back();
  if (!has_pointer || vtable.template_name == "std::_Sp_counted_ptr" || vtable.template_name == kBoostControl)
    return control;

  std::string_view deleter = after_first_argument(vtable.class_name);
  std::string bare = names::without_arguments(deleter);
  bool is_array_deleter =
      bare.starts_with("std::__sp_array_delete") || bare.starts_with("boost::checked_array_deleter");
  control.deletes = is_array_deleter || bare.starts_with("std::default_delete") ||
                    bare.starts_with("boost::checked_deleter") ||
                    bare.starts_with("std::shared_ptr::__shared_ptr_default_delete");
  control.is_array = is_array_deleter || (control.deletes && names::first_argument(deleter).ends_with(']'));
  return control;
}

trace::TypeId ControlBlocks::object_id(Class& control) {
  TypeTable& types = walk_.types();
  if (control.object_id == 0) {
    NativeType* object = control.layout->object;
    control.object_id = object ? types.id(*object) : types.id_without_layout(Language::kCpp, control.object_name);
    if (control.layout->kind == ControlKind::kInPlace) types.set_header_size(control.object_id, control.layout->offset);
  }
  return control.object_id;
}

// The object's block carries the counts, so that any pointer to either block keeps both while an owner is unknown.
// But only if the counts decide its life: with a custom deleter, or in a pool, they stay on the control block.
void ControlBlocks::adopt_separate_object(Class& control, Counted& counted) {
  Heap& heap = walk_.heap();
  const ControlLayout& layout = *control.layout;
  NodeId control_node = counted.node;
  uint64_t slot = counted.control + (layout.offset != 0 ? layout.offset : last_pointer_offset(walk_, control_node));
  uint64_t address = walk_.word(slot);

  Contents object = control.is_array && layout.object ? walk_.array_at(address, *layout.object)
                                                      : walk_.object_at(address, layout.object);
  bool has_no_layout = !layout.object || layout.object->size == 0;
  if (!object && has_no_layout && control.object_name != "void")
    object = {walk_.block_starting_at(address), object_id(control)};
  counted.payload = heap.block_at(address);

  if (object && control.deletes && !heap.counts(object.block)) {
    counted.node = object.block;
    heap.add_edge(object.block, 0, control_node, heap.catalog().intern("(control block)"), Strength::kRaw);
    heap.add_edge(control_node, slot, object.block, 0, Strength::kRaw);
    walk_.adopt(object, Trust::kCertain);
    return;
  }
  heap.set_type(control_node,
                walk_.types().id_without_layout(Language::kCpp, std::string(layout.pointer_name) + " deleter",
                                                trace::TypeRole::kStorage));
  if (object) walk_.count_checker().own_if_unshared({control_node, slot}, 0, object.block, counted.control);
  walk_.adopt(object, Trust::kLikely);
  if (layout.type) walk_.read_later({control_node, counted.control}, *layout.type);  // what the deleter holds
}

void ControlBlocks::find_after_elements(const trace::Block& block, uint64_t element_size) {
  constexpr uint64_t kLargestControl = 6 * kWordSize;
  if (element_size == 0) return;
  for (uint64_t tail = round_up(header_size(false), element_size);
       tail <= std::min(block.size, round_up(kLargestControl, element_size));
       tail += std::max(element_size, kWordSize)) {
    if (find(round_up(block.address + block.size - tail, kWordSize))) return;
  }
}

const Counted* ControlBlocks::find(uint64_t address) {
  if (const Counted* known = walk_.count_checker().find(address)) return known;
  Heap& heap = walk_.heap();
  NodeId node = heap.block_at(address);
  Vtable* vtable = node != kNoNode && !heap.is_claimed(node) ? walk_.vtables().of_object(address) : nullptr;
  if (!vtable) return nullptr;
  Class& control = class_of(*vtable, node);
  if (!control.layout) return nullptr;

  const ControlLayout& layout = *control.layout;
  const trace::Block& block = walk_.block(node);
  uint64_t elements = layout.kind == ControlKind::kArray && layout.object ? walk_.word(address + layout.offset) : 0;
  bool fills_block = layout.kind == ControlKind::kArray
                         ? layout.object && elements <= block.size &&
                               round_up(block.address + elements * layout.object->size, kWordSize) == address
                         : address == block.address && (layout.type ? block_fits(block, layout.type->size)
                                                                    : block.size >= header_size(layout.is_libcxx));
  std::optional<Counted> counted = fills_block ? read_counts(walk_, address, layout.is_libcxx) : std::nullopt;
  if (!counted) return nullptr;
  // A new block may start with what a freed control block left there.
  if (is_walked(block) && counted->strong == 0 && counted->weak == 0) return nullptr;
  counted->node = node;

  NativeType* living = counted->strong > 0 ? layout.object : nullptr;
  if (layout.kind == ControlKind::kInPlace) {
    walk_.adopt({node, object_id(control), living, address + layout.offset, std::nullopt, true}, Trust::kCertain);
  } else if (layout.kind == ControlKind::kArray) {
    walk_.adopt({node, walk_.types().array_id(*layout.object), living, block.address, elements}, Trust::kCertain);
  } else {
    walk_.adopt({node, control_block_id(walk_.types(), layout)}, Trust::kCertain);
    if (counted->strong > 0) adopt_separate_object(control, *counted);
  }
  walk_.count_checker().add(*counted);
  return walk_.count_checker().find(address);
}

}  // namespace heapscope::readers::native
