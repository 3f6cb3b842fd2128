#include "readers/swift/types.h"

#include <algorithm>
#include <utility>

#include "readers/swift/mangling.h"

namespace heapscope::readers::swift {
namespace {

constexpr size_t kMaxTypeNameLength = 1024;
constexpr uint64_t kMaxTupleElements = 4096;

}  // namespace

const Type* Types::make(Type type) {
  if (type.name.size() > kMaxTypeNameLength) type.name.resize(kMaxTypeNameLength);
  return &*types_.insert(std::move(type)).first;
}

const Type* Types::nominal(uint64_t descriptor, std::vector<const Type*> arguments) {
  const Metadata& metadata = images_.metadata();
  Type type{.descriptor = descriptor};
  switch (descriptor != 0 ? metadata.context_kind(descriptor) : abi::ContextKind::kModule) {
    case abi::ContextKind::kClass:
      type.kind = Type::Kind::kClass;
      break;
    case abi::ContextKind::kStruct:
      type.kind = Type::Kind::kStruct;
      break;
    case abi::ContextKind::kEnum:
      type.kind = Type::Kind::kEnum;
      break;
    case abi::ContextKind::kProtocol:
      type.kind = Type::Kind::kProtocol;
      break;
    default:
      return unknown();
  }
  if (arguments.size() == metadata.parameter_count(descriptor)) type.parts = std::move(arguments);
  type.name = abi::TypeNamer(metadata).of_declaration(descriptor, [&](uint32_t index) -> std::string_view {
    return index < type.parts.size() ? std::string_view(type.parts[index]->name) : "_";
  });
  // Each module has its own descriptor of a C type. A class among them is Core Foundation's.
  if (images_.module_of(descriptor) == "__C") {
    return make({.kind = type.kind == Type::Kind::kClass ? type.kind : Type::Kind::kImported, .name = type.name});
  }
  return make(std::move(type));
}

const Type* Types::named(std::string_view qualified_name) {
  const uint64_t descriptor = images_.find_declaration(qualified_name);
  return descriptor != 0 ? nominal(descriptor) : make({.name = std::string(qualified_name)});
}

const Type* Types::tuple(std::vector<const Type*> elements, std::vector<std::string> labels) {
  labels.resize(elements.size());
  std::string name = "(";
  for (size_t i = 0; i < elements.size() && name.size() < kMaxTypeNameLength; i++) {
    name += (i != 0 ? ", " : "") + labels[i] + (labels[i].empty() ? "" : ": ") + elements[i]->name;
  }
  return make(
      {.kind = Type::Kind::kTuple, .parts = std::move(elements), .name = name + ")", .labels = std::move(labels)});
}

const Type* Types::of_metadata(uint64_t metadata) {
  if (const auto known = by_metadata_.find(metadata); known != by_metadata_.end()) return known->second;
  const Descent descent(depth_);
  const Type* type = metadata == 0 || descent.is_too_deep() ? unknown() : read_metadata(metadata);
  return by_metadata_[metadata] = type;
}

const Type* Types::read_metadata(uint64_t address) {
  const Metadata& metadata = images_.metadata();
  std::vector<const Type*> parts;
  Type type;
  switch (metadata.kind_of(address)) {
    case abi::MetadataKind::kClass:
    case abi::MetadataKind::kStruct:
    case abi::MetadataKind::kEnum:
    case abi::MetadataKind::kOptional: {
      const uint64_t descriptor = metadata.descriptor_of(address);
      for (uint32_t i = 0; i < std::min(metadata.parameter_count(descriptor), 256U); i++) {
        const auto [kind, value] = metadata.argument_of(address, i);
        parts.push_back(kind == abi::GenericArgument::Kind::kInteger
                            ? make({.kind = Type::Kind::kInteger, .number = value, .name = std::to_string(value)})
                            : of_metadata(value));
      }
      return nominal(descriptor, std::move(parts));
    }
    case abi::MetadataKind::kTuple:
      for (uint64_t i = 0; i < std::min(metadata.element_count_of(address), kMaxTupleElements); i++) {
        parts.push_back(of_metadata(metadata.element_of(address, i)));
      }
      return tuple(std::move(parts), {});
    case abi::MetadataKind::kFunction:
      type.kind = metadata.u8(address + 10) == 0 ? Type::Kind::kFunction : Type::Kind::kCodePointer;
      break;
    case abi::MetadataKind::kExistential: {
      const abi::ExistentialFlags flags = metadata.existential_flags_of(address);
      type.kind = flags.is_class_bound() || flags.is_error() ? Type::Kind::kClassExistential : Type::Kind::kExistential;
      type.number = flags.is_error() ? 0 : flags.witness_tables();
      break;
    }
    case abi::MetadataKind::kConstrainedExistential:
      type = *of_shape(metadata.word(address + 8));
      if (type.kind == Type::Kind::kUnknown) type.number = address;
      return make(std::move(type));
    case abi::MetadataKind::kMetatype:
      type.kind = Type::Kind::kMetatype;
      break;
    case abi::MetadataKind::kExistentialMetatype:
      type.kind = Type::Kind::kMetatype;
      type.number = abi::ExistentialFlags{metadata.u32(address + 16)}.witness_tables();
      break;
    default:
      type.number = address;
  }
  type.name = abi::TypeNamer(metadata).of_metadata(address);
  return make(std::move(type));
}

const Type* Types::of_mangled(uint64_t address, const Bindings& bindings) {
  const Descent descent(depth_);
  return address == 0 || descent.is_too_deep() ? unknown() : demangle_type_at(*this, address, bindings);
}

const Type* Types::of_shape(uint64_t shape) { return of_mangled(images_.metadata().relative(shape + 4)); }

// A record names a conforming type and a protocol, and lists pairs of a name and a mangled type.
void Types::index_associated_types() {
  const Metadata& metadata = images_.metadata();
  for (const Range section : images_.sections("swift5_assocty")) {
    for (uint64_t record = section.begin; record < section.end;) {
      const uint64_t descriptor = of_mangled(metadata.relative(record))->descriptor;
      const uint64_t pair_size = std::max(metadata.u32(record + 12), 8U);
      const uint64_t end = std::min(record + 16 + metadata.u32(record + 8) * pair_size, section.end);
      for (record += 16; record < end; record += pair_size) {
        associated_types_[{descriptor, metadata.text(metadata.relative(record))}] = metadata.relative(record + 4);
      }
    }
  }
}

const Type* Types::associated(const Type& base, std::string_view name) {
  if (base.descriptor == 0) return unknown();
  if (!std::exchange(has_associated_types_, true)) index_associated_types();
  const auto found = associated_types_.find(std::pair(base.descriptor, std::string(name)));
  return found != associated_types_.end() ? of_mangled(found->second, bindings_of(base)) : unknown();
}

Bindings Types::bindings_of(const Type& nominal) const {
  constexpr int kMaxNesting = 64;
  const Metadata& metadata = images_.metadata();
  Bindings bindings;
  uint64_t scope = nominal.descriptor;
  size_t end = nominal.parts.size();
  for (int nesting = 0; end != 0 && nesting < kMaxNesting; nesting++) {
    scope = metadata.parent_of(scope);
    const size_t begin = std::min<size_t>(metadata.parameter_count(scope), end);
    if (begin < end) bindings.emplace(bindings.begin(), nominal.parts.begin() + begin, nominal.parts.begin() + end);
    end = begin;
  }
  return bindings;
}

}  // namespace heapscope::readers::swift
