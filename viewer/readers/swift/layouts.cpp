#include "readers/swift/layouts.h"

#include <absl/strings/numbers.h>

#include <utility>

#include "readers/swift/enums.h"
#include "readers/swift/runtime_blocks.h"

namespace heapscope::readers::swift {
namespace {

using trace::Strength;

constexpr uint64_t kMaxValueSize = 1 << 24;
constexpr uint64_t kActorStorageSize = 12 * kWordSize;

// Nothing lies in the first page.
constexpr SpareValues spare_addresses(uint64_t offset = 0) { return {kPageSize, offset, kWordSize}; }

void set_words(ValueLayout& layout, ValueLayout::Kind kind, uint64_t words, Strength strength, SpareValues spare) {
  layout.kind = kind;
  layout.size = words * kWordSize;
  layout.alignment = kWordSize;
  layout.strength = strength;
  layout.retains = strength == Strength::kStrong ? 1 : 0;
  layout.spare = spare;
}

}  // namespace

void ValueLayout::include_references_of(const ValueLayout& member) {
  strength = std::min(strength, member.strength);
  alignment = std::max(alignment, member.alignment);
}

void ValueLayout::append(std::string name, const ValueLayout& member) {
  if (!member.is_known()) kind = Kind::kUnknown;
  const uint64_t offset = member.size != 0 ? round_up(size, member.alignment) : size;
  members.push_back({std::move(name), offset, &member});
  size = offset + member.size;
  retains += member.retains;
  include_references_of(member);
  if (member.spare.count > spare.count) {
    spare = member.spare;
    spare.offset += offset;
  }
}

const ValueLayout& Layouts::of(const Type& type) {
  if (const auto known = by_type_.find(&type); known != by_type_.end()) return *known->second;
  ValueLayout& layout = layouts_.emplace_back(ValueLayout{.type = &type});
  const Descent descent(depth_);
  // While it is laid out, a type that contains itself finds an unknown layout.
  by_type_[&type] = &layouts_.emplace_back(ValueLayout{.type = &type});
  if (!descent.is_too_deep()) lay_out(type, layout);
  if (!layout.is_known() || layout.size > kMaxValueSize) layout = {.type = &type};
  by_type_[&type] = &layout;
  return layout;
}

const ValueLayout& Layouts::opaque(const Type& type, uint64_t size, uint64_t alignment) {
  return layouts_.emplace_back(
      ValueLayout{.kind = ValueLayout::Kind::kOpaque, .type = &type, .size = size, .alignment = alignment});
}

const ValueLayout& Layouts::of_metadata(uint64_t metadata) {
  if (const auto known = by_metadata_.find(metadata); known != by_metadata_.end()) return *known->second;
  const ValueLayout& layout = of(*types_.of_metadata(metadata));
  const abi::ValueWitnesses runtime = metadata_.witnesses_of(metadata);
  const bool agrees = layout.is_known() && layout.size == runtime.size && layout.alignment == runtime.alignment() &&
                      layout.spare.count == runtime.spare_values;
  return *(by_metadata_[metadata] = agrees ? &layout : &opaque(*layout.type, runtime.size, runtime.alignment()));
}

void Layouts::lay_out(const Type& type, ValueLayout& layout) {
  switch (type.kind) {
    case Type::Kind::kClass:
    case Type::Kind::kClassExistential:
      return set_words(layout, ValueLayout::Kind::kReference, 1 + type.number, Strength::kStrong, spare_addresses());
    case Type::Kind::kExistential:
      return set_words(layout, ValueLayout::Kind::kExistential, 4 + type.number, Strength::kStrong,
                       spare_addresses(kExistentialBufferSize));
    case Type::Kind::kFunction:
      return set_words(layout, ValueLayout::Kind::kFunction, 2, Strength::kStrong, spare_addresses());
    case Type::Kind::kCodePointer:
    case Type::Kind::kMetatype:
      return set_words(layout, ValueLayout::Kind::kOpaque, 1 + type.number, Strength::kNone, spare_addresses());
    case Type::Kind::kWeak:
      return lay_out_storage(type, Strength::kWeak, layout);
    case Type::Kind::kUnowned:
      return lay_out_storage(type, Strength::kUnowned, layout);
    case Type::Kind::kUnmanaged:
      return lay_out_storage(type, Strength::kRaw, layout);
    case Type::Kind::kBuiltin:
      return lay_out_builtin(type, layout);
    case Type::Kind::kTuple:
      return lay_out_tuple(type, layout);
    case Type::Kind::kFixedArray:
      return lay_out_array(type, layout);
    case Type::Kind::kStruct:
      return lay_out_struct(type, layout);
    case Type::Kind::kEnum:
      return lay_out_enum(type, layout);
    case Type::Kind::kImported:
    case Type::Kind::kUnknown:
      return lay_out_stated(type, layout);
    default:
      return;
  }
}

void Layouts::lay_out_stated(const Type& type, ValueLayout& layout) {
  if (type.kind == Type::Kind::kUnknown && type.number != 0) {
    const abi::ValueWitnesses runtime = metadata_.witnesses_of(type.number);
    layout = {ValueLayout::Kind::kOpaque, &type, runtime.size, runtime.alignment(), {runtime.spare_values}};
  } else if (const Stated* stated = stated_for(type)) {
    layout = {ValueLayout::Kind::kOpaque, &type, stated->size, stated->alignment, {stated->spare_values}};
  }
}

void Layouts::lay_out_builtin(const Type& type, ValueLayout& layout) {
  constexpr std::string_view kInteger = "Builtin.i";
  if (type.name == "Builtin.RawPointer") {
    return set_words(layout, ValueLayout::Kind::kReference, 1, Strength::kRaw, {1, 0, kWordSize});
  }
  if (type.name == "Builtin.c") {  // a continuation, which points at its task
    return set_words(layout, ValueLayout::Kind::kReference, 1, Strength::kRaw, spare_addresses());
  }
  if (type.name == "Builtin.D") {
    layout = {ValueLayout::Kind::kOpaque, &type, kActorStorageSize, 2 * kWordSize};
    return;
  }
  lay_out_stated(type, layout);
  uint32_t bits = 0;
  if (type.name.starts_with(kInteger) && absl::SimpleAtoi(type.name.substr(kInteger.size()), &bits) && bits < 64) {
    layout.spare.width = std::min(layout.size, kWordSize);
    layout.spare.first = uint64_t{1} << bits;
  }
}

// The reference may be optional, and is a word even where its class is unknown.
void Layouts::lay_out_storage(const Type& type, Strength strength, ValueLayout& layout) {
  const ValueLayout& reference = of(*type.parts[0]);
  const SpareValues spare = reference.is_known() ? reference.spare : spare_addresses();
  set_words(layout, ValueLayout::Kind::kReference, std::max<uint64_t>(reference.size / kWordSize, 1), strength,
            strength == Strength::kWeak ? SpareValues{} : spare);
}

void Layouts::lay_out_tuple(const Type& type, ValueLayout& layout) {
  layout.kind = ValueLayout::Kind::kRecord;
  for (size_t i = 0; i < type.parts.size(); i++) {
    layout.append(type.labels[i].empty() ? std::to_string(i) : type.labels[i], of(*type.parts[i]));
  }
}

void Layouts::lay_out_array(const Type& type, ValueLayout& layout) {
  const uint64_t count = type.parts[0]->number;
  if (type.parts[0]->kind != Type::Kind::kInteger || count > kMaxValueSize) return;
  layout.kind = ValueLayout::Kind::kArray;
  if (count == 0) return;
  const ValueLayout& element = of(*type.parts[1]);
  layout.append("", element);
  layout.size = count * element.stride();
  layout.retains *= count;
}

void Layouts::lay_out_struct(const Type& type, ValueLayout& layout) {
  Images& images = types_.images();
  if (!images.has_fields(type.descriptor)) return lay_out_stated(type, layout);
  layout.kind = ValueLayout::Kind::kRecord;
  layout.has_private_members = is_toolchain_module(images.module_of(type.descriptor));
  layout.is_buffer_pointer = layout.has_private_members && is_buffer_pointer(type.name);
  const Bindings bindings = types_.bindings_of(type);
  for (DeclaredField& field : images.fields_of(type.descriptor)) {
    layout.append(std::move(field.name), of(*types_.of_mangled(field.mangled_type, bindings)));
  }
  // These two declare no field, but lie in memory like another type.
  if (layout.members.empty() && type.parts.size() == 1) {
    const Type& value = *type.parts[0];
    if (type.name.starts_with("Synchronization._Cell<")) layout.append("", of(value));
    if (type.name.starts_with("Synchronization.Atomic<"))
      layout.append("", of(*types_.associated(value, "AtomicRepresentation")));
    layout.spare = {};
  }
  // An attribute can change its alignment and size.
  if (const Stated* stated = stated_for(type)) {
    if (!layout.is_known() || layout.size > stated->size) return lay_out_stated(type, layout);
    layout.size = stated->size;
    layout.alignment = stated->alignment;
  }
}

void Layouts::lay_out_enum(const Type& type, ValueLayout& layout) {
  Images& images = types_.images();
  const uint32_t payload_cases = metadata_.u32(type.descriptor + 20) & 0xffffff;
  const uint32_t empty_cases = metadata_.u32(type.descriptor + 24);
  const std::vector<DeclaredField> cases = images.fields_of(type.descriptor);
  if (cases.size() < payload_cases) return lay_out_stated(type, layout);

  layout.kind = ValueLayout::Kind::kEnum;
  layout.has_private_members = is_toolchain_module(images.module_of(type.descriptor));
  const Bindings bindings = types_.bindings_of(type);
  for (const DeclaredField& one : std::span(cases).first(payload_cases)) {
    const Type* payload = types_.of_mangled(one.mangled_type, bindings);
    if (one.is_indirect) payload = types_.make({.kind = Type::Kind::kClass, .name = "box of " + payload->name});
    layout.members.push_back({one.name, 0, &of(*payload)});
    if (!of(*payload).is_known()) {
      layout = {.type = &type};
      return lay_out_stated(type, layout);
    }
  }
  const Stated* stated = payload_cases > 1 ? stated_for(type) : nullptr;
  place_tag(layout, empty_cases, {});
  if (stated == nullptr) return;
  // An enum that a later version of its library may change leaves its spare bits unused, and so has the larger size.
  if (stated->size != layout.size) place_tag(layout, empty_cases, stated->spare_bits);
  if (stated->size != layout.size) return lay_out_stated(type, layout);
  layout.alignment = stated->alignment;
  layout.spare.count = stated->spare_values;
}

const Layouts::Stated* Layouts::stated_for(const Type& type) {
  if (!stated_) read_stated();
  const auto found = stated_->find(type.descriptor != 0 ? types_.nominal(type.descriptor) : &type);
  return found != stated_->end() ? &found->second : nullptr;
}

// Both sections name a generic type by its declaration alone.
void Layouts::read_stated() {
  constexpr uint64_t kBuiltinRecordSize = 20;
  stated_.emplace();
  const auto entry_for = [&](uint64_t record) -> Stated& {
    const Type* type = types_.of_mangled(metadata_.relative(record));
    return (*stated_)[type->descriptor != 0 ? types_.nominal(type->descriptor) : type];
  };
  for (const Range section : types_.images().sections("swift5_builtin")) {
    for (uint64_t record = section.begin; record < section.end; record += kBuiltinRecordSize) {
      entry_for(record) = {metadata_.u32(record + 4), std::max<uint64_t>(metadata_.u16(record + 8), 1),
                           metadata_.u32(record + 16)};
    }
  }
  // A name, the length of the rest in 32-bit words above a flag, the mask's offset above its size, and the mask.
  for (const Range section : types_.images().sections("swift5_mpenum")) {
    for (uint64_t record = section.begin; record < section.end; record += 4 + 4 * metadata_.u16(record + 6)) {
      if ((metadata_.u16(record + 4) & 1) == 0) continue;
      std::vector<uint32_t> bits;
      for (uint32_t bit = 0; bit < 8U * metadata_.u16(record + 8); bit++) {
        if ((metadata_.u8(record + 12 + bit / 8) >> bit % 8 & 1) != 0)
          bits.push_back(8 * metadata_.u16(record + 10) + bit);
      }
      entry_for(record).spare_bits = std::move(bits);
    }
  }
  stated_->erase(types_.unknown());
}

}  // namespace heapscope::readers::swift
