#include "readers/swift/instances.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "readers/swift/mangled_text.h"

namespace heapscope::readers::swift {
namespace {

constexpr size_t kMaxAncestors = 256;
constexpr uint32_t kMaxCaptures = 4096;

// A capture descriptor has three counts, then the mangled type of each capture, then pairs of a generic parameter and
// the place of its metadata. The bindings are words that hold such metadata, and lie before the captures.
struct CaptureCounts {
  uint32_t captures, sources, bindings;
};

std::string property_name(const std::string& stored_name) {
  constexpr std::string_view kLazy = "$__lazy_storage_$_";
  return stored_name.starts_with(kLazy) ? stored_name.substr(kLazy.size()) : stored_name;
}

}  // namespace

const Instance& Instances::of_object(const trace::Block& block) {
  const uint64_t object = block.address;
  const uint64_t metadata = metadata_.word(object);
  if (const auto known = by_metadata_.find(metadata); known != by_metadata_.end()) return known->second;

  const auto by_stored_types = [&](uint64_t count, const auto& read) -> const Instance& {
    std::vector<uint64_t> key{metadata};
    for (uint64_t i = 0; i < count; i++) key.push_back(metadata_.word(object + abi::kHeaderSize + i * kWordSize));
    const auto [entry, is_new] = by_stored_types_.try_emplace(std::move(key));
    if (is_new) entry->second = read();
    return entry->second;
  };
  switch (metadata_.kind_of(metadata)) {
    case abi::MetadataKind::kClass:
      return of_class_metadata(metadata);
    case abi::MetadataKind::kGenericBox:
      return by_metadata_[metadata] = read_box(metadata_.boxed_type_of(metadata), abi::kHeaderSize);
    case abi::MetadataKind::kErrorBox:  // its type and witness table come first
      return by_stored_types(1, [&] { return read_box(metadata_.word(object + abi::kHeaderSize), 4 * kWordSize); });
    case abi::MetadataKind::kContext: {
      const uint32_t bindings = metadata_.at<CaptureCounts>(metadata_.captures_of(metadata)).bindings;
      if (bindings == 0) return by_metadata_[metadata] = read_context(block);
      return by_stored_types(std::min(bindings, kMaxCaptures), [&] { return read_context(block); });
    }
    default:
      return by_metadata_[metadata];
  }
}

const Instance& Instances::of_class_metadata(uint64_t metadata) {
  const auto [entry, is_new] = by_metadata_.try_emplace(metadata);
  Instance& instance = entry->second;
  if (!is_new) return instance;
  instance.kind = Instance::Kind::kClass;
  instance.fields.type = types_.of_metadata(metadata);
  instance.fields.size = abi::kHeaderSize;
  std::vector<uint64_t> lineage;
  for (uint64_t one = metadata; one != 0 && lineage.size() < kMaxAncestors; one = metadata_.superclass_of(one)) {
    lineage.push_back(one);
  }
  for (auto one = lineage.rbegin(); one != lineage.rend(); ++one) add_own_fields(*one, *one != metadata, instance);
  instance.may_have_tail = std::any_of(lineage.begin(), lineage.end(), [&](uint64_t one) {
    return is_toolchain_module(images_.module_of(metadata_.descriptor_of(one)));
  });
  instance.fields.size = metadata_.instance_size_of(metadata);
  instance.fields.alignment = metadata_.instance_alignment_of(metadata);
  recognise_storage(metadata, instance);
  return instance;
}

// The runtime has every field's offset, which both places the field and checks our size of the one before it.
void Instances::add_own_fields(uint64_t metadata, bool are_inherited, Instance& instance) {
  const Type& owner = *types_.of_metadata(metadata);
  if (owner.descriptor == 0 || metadata_.u32(owner.descriptor + 36) == 0) return;
  const std::vector<DeclaredField> fields = images_.fields_of(owner.descriptor);
  instance.lacks_reflection |= !images_.has_fields(owner.descriptor);
  if (fields.size() != metadata_.u32(owner.descriptor + 36)) return;

  const Bindings bindings = types_.bindings_of(owner);
  const size_t first = instance.fields.members.size();
  uint64_t end = metadata_.instance_size_of(metadata), padding = 1;
  for (size_t i = fields.size(); i-- > 0;) {
    const ValueLayout* layout = &layouts_.of(*types_.of_mangled(fields[i].mangled_type, bindings));
    uint64_t offset = metadata_.word(metadata_.field_offsets_of(metadata) + i * kWordSize);
    if (offset < abi::kHeaderSize || offset > end || (layout->is_known() && layout->size == 0)) {
      offset = end;  // an empty field has no place
    }
    if (!layout->is_known() || offset + layout->size > end || end - offset - layout->size >= padding) {
      layout = &layouts_.opaque(*layout->type, end - offset, metadata_.instance_alignment_of(metadata));
    }
    instance.fields.members.insert(instance.fields.members.begin() + first,
                                   {property_name(fields[i].name), offset, layout});
    instance.declared_in.push_back(are_inherited ? owner.name : "");
    instance.fields.include_references_of(*layout);
    padding = offset == end ? std::max(padding, layout->alignment) : layout->alignment;
    end = offset;
  }
}

void Instances::recognise_storage(uint64_t metadata, Instance& instance) {
  const uint64_t descriptor = metadata_.descriptor_of(metadata);
  if (images_.module_of(descriptor) != "Swift") return;
  const std::string name = metadata_.name_of(descriptor);
  const auto argument = [&](uint32_t index) {
    return &layouts_.of_metadata(metadata_.argument_of(metadata, index).value);
  };
  if (name == "__StringStorage") instance.kind = Instance::Kind::kString;
  if (name == "_ContiguousArrayStorage") instance.kind = Instance::Kind::kArray;
  if (name == "_SetStorage") instance.kind = Instance::Kind::kSet;
  if (name == "_DictionaryStorage") instance.kind = Instance::Kind::kDictionary;
  if (instance.kind == Instance::Kind::kClass || instance.kind == Instance::Kind::kString) return;
  instance.element = argument(0);
  if (instance.kind == Instance::Kind::kDictionary) instance.value = argument(1);
}

Instance Instances::of_class(const Type& type) {
  std::vector<const Type*> lineage{&type};
  while (const uint64_t superclass = metadata_.relative(lineage.back()->descriptor + 20)) {
    lineage.push_back(types_.of_mangled(superclass, types_.bindings_of(*lineage.back())));
    if (lineage.back()->descriptor == 0 || lineage.size() == kMaxAncestors) return {};
  }
  Instance instance{Instance::Kind::kClass, {ValueLayout::Kind::kRecord, &type, abi::kHeaderSize, kWordSize}};
  for (auto owner = lineage.rbegin(); owner != lineage.rend(); ++owner) {
    if (!images_.has_fields((*owner)->descriptor)) return {};
    const Bindings bindings = types_.bindings_of(**owner);
    for (const DeclaredField& field : images_.fields_of((*owner)->descriptor)) {
      instance.fields.append(property_name(field.name), layouts_.of(*types_.of_mangled(field.mangled_type, bindings)));
      instance.declared_in.push_back(*owner != &type ? (*owner)->name : "");
    }
  }
  return instance.fields.is_known() ? instance : Instance();
}

Instance Instances::read_box(uint64_t type_metadata, uint64_t header_size) {
  Instance box{Instance::Kind::kBox, {.kind = ValueLayout::Kind::kRecord, .size = header_size}};
  box.fields.append("", layouts_.of_metadata(type_metadata));
  box.may_have_tail = !box.fields.is_known();
  return box;
}

// A source "B2" is the third binding. Others lead through the captures, and leave their parameter unknown.
Bindings Instances::read_bindings(uint64_t object, uint64_t captures) {
  constexpr uint64_t kMaxIndex = 256;
  const auto counts = metadata_.at<CaptureCounts>(captures);
  Bindings bindings;
  for (uint64_t i = 0; i < std::min(counts.sources, kMaxCaptures); i++) {
    const uint64_t pair = captures + sizeof counts + 4 * counts.captures + 8 * i;
    const std::string parameter = metadata_.text(metadata_.relative(pair));
    const std::string source = metadata_.text(metadata_.relative(pair + 4));
    uint32_t binding = 0;
    if (!source.starts_with('B') || !absl::SimpleAtoi(source.substr(1), &binding) || binding >= counts.bindings)
      continue;
    const std::optional<ParameterPlace> place = parameter_named(parameter);
    if (!place || place->depth > kMaxIndex || place->index > kMaxIndex) continue;
    bindings.resize(std::max<size_t>(bindings.size(), place->depth + 1));
    std::vector<const Type*>& level = bindings[place->depth];
    level.resize(std::max<size_t>(level.size(), place->index + 1), types_.unknown());
    level[place->index] = types_.of_metadata(metadata_.word(object + abi::kHeaderSize + binding * kWordSize));
  }
  return bindings;
}

// Nothing gives the captures' offsets, so they count only if they add up to the block.
Instance Instances::read_context(const trace::Block& block) {
  const uint64_t object = block.address;
  const uint64_t captures = metadata_.captures_of(metadata_.word(object));
  const auto counts = metadata_.at<CaptureCounts>(captures);
  const Bindings bindings = read_bindings(object, captures);
  Instance context{Instance::Kind::kContext,
                   {.kind = ValueLayout::Kind::kRecord, .size = abi::kHeaderSize + counts.bindings * kWordSize}};
  for (uint64_t i = 0; i < std::min(counts.captures, kMaxCaptures); i++) {
    const Type* type = types_.of_mangled(metadata_.relative(captures + sizeof counts + 4 * i), bindings);
    context.fields.append(counts.captures > 1 ? fmt::format("#{}", i + 1) : "", layouts_.of(*type));
  }
  const bool adds_up = context.fields.is_known() && block_fits(block, context.fields.size);
  context.may_have_tail = false;
  return adds_up ? context : Instance{Instance::Kind::kContext};
}

}  // namespace heapscope::readers::swift
