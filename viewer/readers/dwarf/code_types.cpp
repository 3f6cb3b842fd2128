#include "readers/dwarf/code_types.h"

#include <algorithm>

#include "readers/dwarf/coroutine_frames.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

NativeType* first_base_of(TypeTable& types, const NativeType& type) {
  const std::vector<Member> members = members_of(type.die);
  return !members.empty() && members[0].is_base && !members[0].vtable_slot ? &types.of(members[0].die.type()) : nullptr;
}

// Each unit has its own entry for the base, so the names are compared.
bool starts_with_base(TypeTable& types, NativeType& type, NativeType& base) {
  constexpr int kDeepestBase = 16;
  NativeType* next = &type;
  for (int depth = 0; depth < kDeepestBase && (next = first_base_of(types, *next)); ++depth) {
    if (types.name(*next) == types.name(base)) return true;
  }
  return false;
}

Die without_reference(const Die& type) { return is_pointer(type) ? pointee_of(type) : type; }

}  // namespace

const std::vector<uint64_t>& CodeTypes::code_slots(NativeType& type) {
  const auto [entry, is_new] = code_slots_.try_emplace(&type);
  constexpr int kDeepestBase = 16;
  const NativeType* record = is_new && type.language == Language::kCpp && !type.has_vtable ? &type : nullptr;
  for (int depth = 0; record && depth < kDeepestBase; ++depth, record = first_base_of(walk_.types(), *record)) {
    for (const Member& member : members_of(record->die)) {
      if (is_function_pointer(member.die.type())) entry->second.push_back(member.offset);
    }
  }
  return entry->second;
}

NativeType* CodeTypes::derived_class(uint64_t code) {
  if (!walk_.heap().module_at(code)) return nullptr;
  const auto [entry, is_new] = derived_classes_.try_emplace(code);
  if (!is_new) return entry->second;
  TypeTable& types = walk_.types();
  const Die function = walk_.vtables().function_at(code);
  const auto is_derived = [&](NativeType* type) {
    return type && type->die.is_record() && first_base_of(types, *type);
  };
  if (NativeType* owner = types.class_of(function); is_derived(owner)) return entry->second = owner;
  for (const Die& child : function.children()) {
    NativeType* pointee = child.tag() == DW_TAG_variable ? &types.of(pointee_of(child.type())) : nullptr;
    if (is_derived(pointee)) return entry->second = pointee;
  }
  return nullptr;
}

Contents CodeTypes::derived_object(NodeId block, uint64_t address, NativeType& base) {
  // Asio hands out again any block that is large enough, up to this size.
  constexpr uint64_t kLargestSurplus = 1024;
  const trace::Block& whole = walk_.block(block);
  if (address != whole.address || base.size > whole.size) return {};
  // One of the functions may belong to a class between the two.
  NativeType* largest = nullptr;
  for (const uint64_t offset : code_slots(base)) {
    NativeType* type = derived_class(walk_.word(address + offset));
    if (!type || whole.size - type->size > kLargestSurplus || (largest && type->size <= largest->size)) continue;
    const auto [entry, is_new] = is_derived_.try_emplace({type, &base});
    if (is_new) entry->second = starts_with_base(walk_.types(), *type, base);
    if (entry->second) largest = type;
  }
  return largest ? Contents{block, walk_.types().id(*largest), largest, address, std::nullopt, true} : Contents{};
}

NativeType* CodeTypes::held_value(uint64_t code) {
  if (!walk_.heap().module_at(code)) return nullptr;
  const auto [entry, is_new] = held_values_.try_emplace(code);
  if (!is_new) return entry->second;
  TypeTable& types = walk_.types();
  const Die function = walk_.vtables().function_at(code);
  std::vector<Die> arguments = type_arguments(function);
  if (NativeType* owner = types.class_of(function))
    std::ranges::copy(type_arguments(owner->die), std::back_inserter(arguments));
  std::vector<Die> signature = parameter_types(function);
  signature.push_back(function.type());

  NativeType* value = nullptr;
  for (const Die& argument : arguments) {
    NativeType& type =
        types.of(without_aliases(argument).tag() == DW_TAG_pointer_type ? argument : without_reference(argument));
    const auto is_same = [&](const Die& one) { return &types.of(without_reference(one)) == &type; };
    if (!type.die.is_record() || type.size == 0 || std::ranges::any_of(signature, is_same)) continue;
    if (!value || (type.is_closure && !value->is_closure)) value = &type;
  }
  return entry->second = value;
}

// The first function is null once the coroutine has run to its end.
Contents CodeTypes::coroutine_frame(NodeId block) {
  const trace::Block& whole = walk_.block(block);
  const uint64_t destroy = whole.size > 2 * kWordSize ? walk_.word(whole.address + kWordSize) : 0;
  if (!walk_.heap().module_at(destroy)) return {};
  const auto [entry, is_new] = coroutines_.try_emplace(destroy);
  Coroutine& coroutine = entry->second;
  if (const std::string name = is_new ? coroutine_name(function_at(walk_.heap(), destroy)) : ""; !name.empty()) {
    TypeTable& types = walk_.types();
    if (const Die frame = frame_type_of(walk_.vtables().function_at(destroy)); types.of(frame).size != 0) {
      coroutine.frame = &types.of(frame);
      coroutine.frame->is_coroutine_frame = true;
      coroutine.frame->name = name;
    }
    coroutine.id = coroutine.frame ? types.id(*coroutine.frame)
                                   : types.id_without_layout(Language::kCpp, name, trace::TypeRole::kClosure);
  }
  if (coroutine.id == 0 || (coroutine.frame && coroutine.frame->size > whole.size)) return {};
  return {block, coroutine.id, coroutine.frame, whole.address, std::nullopt, true};
}

}  // namespace heapscope::readers::native
