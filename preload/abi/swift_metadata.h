#pragma once

#include <cstdint>

// The Swift runtime's structures on 64-bit Linux. The library reads them to name a type, and the recorder to find an
// object's fields; neither calls into the runtime, which would allocate and take locks.
namespace heapscope::protocol::swift {

// An object starts with its metadata's address and a word of counts:
//
//    63   62       33     32      31       1  0
//  | slow | strong - 1 | deinit | unowned + 1 |   |
//
// With `slow` set, the object is immortal if the low half is all ones. Otherwise the word is a side table's address
// divided by 8, and the counts are in the table.
inline constexpr uint64_t kHeaderSize = 16;
inline constexpr uint64_t kCountsOffset = 8;
inline constexpr uint64_t kFreshCounts = 3;

struct CountWord {
  uint64_t bits;

  constexpr bool is_slow() const { return bits >> 63 != 0; }
  constexpr bool is_immortal() const { return is_slow() && static_cast<uint32_t>(bits) == UINT32_MAX; }
  constexpr uint64_t side_table() const { return is_slow() && !is_immortal() ? bits << 3 : 0; }
  constexpr bool is_deinitialising() const { return (bits >> 32 & 1) != 0; }
  constexpr uint32_t strong() const { return (bits >> 33 & 0x3fffffff) + (is_deinitialising() ? 0 : 1); }
  constexpr uint32_t unowned() const { return static_cast<uint32_t>(bits) >> 1; }  // one more until deinit has ended
};

struct SideTable {
  uint64_t object, unused;
  CountWord counts;
  uint32_t weak;  // one more until the object is freed
};

// The object in a reference, or 0. Strings and collections keep flags in the spare bits, or text if the top one is set.
constexpr uint64_t object_in(uint64_t reference) { return reference >> 63 != 0 ? 0 : reference & 0x00fffffffffffff8; }

enum class MetadataKind : uint64_t {
  kClass = 0,
  kStruct = 0x200,
  kEnum = 0x201,
  kOptional = 0x202,
  kTuple = 0x301,
  kFunction = 0x302,
  kExistential = 0x303,
  kMetatype = 0x304,
  kExistentialMetatype = 0x306,
  kConstrainedExistential = 0x307,
  kContext = 0x400,  // a closure's captures, or a box whose type the compiler knew
  kGenericBox = 0x500,
  kErrorBox = 0x501,
  kTask = 0x502,
};

enum class ContextKind : uint8_t { kModule, kExtension, kAnonymous, kProtocol, kClass = 16, kStruct, kEnum };

// In a mangled name, each is followed by a 32-bit offset: to a descriptor, or to a pointer to one.
inline constexpr char kDirectReference = 1, kIndirectReference = 2;

struct GenericArgument {
  enum class Kind : uint8_t { kType, kInteger, kOther };
  Kind kind;
  uint64_t value;  // a type's metadata
};

struct ValueWitnesses {
  uint64_t size, stride;
  uint32_t flags, spare_values;

  constexpr uint64_t alignment() const { return (flags & 0xff) + 1; }
  constexpr bool fits_in_existential() const { return (flags & 0x20000) == 0; }
};

struct ExistentialFlags {
  uint32_t bits;

  constexpr uint32_t witness_tables() const { return bits & 0xffffff; }
  constexpr bool is_error() const { return (bits >> 24 & 0x3f) == 1; }
  constexpr bool has_superclass() const { return (bits >> 30 & 1) != 0; }
  constexpr bool is_class_bound() const { return bits >> 31 == 0; }
};

// Metadata describes one concrete type; a descriptor, one declaration. Both are given by their addresses.
// `Memory` has `T at<T>(address)`, which is zero for what cannot be read, and `text(address)`.
template <typename Memory>
class Metadata : public Memory {
 public:
  using Memory::Memory;

  uint64_t word(uint64_t address) const { return this->template at<uint64_t>(address); }
  uint32_t u32(uint64_t address) const { return this->template at<uint32_t>(address); }
  uint16_t u16(uint64_t address) const { return this->template at<uint16_t>(address); }
  uint8_t u8(uint64_t address) const { return this->template at<uint8_t>(address); }

  uint64_t relative(uint64_t address) const {
    const auto offset = static_cast<int32_t>(u32(address));
    return offset != 0 ? address + offset : 0;
  }
  uint64_t maybe_indirect(uint64_t address) const {
    return (u32(address) & 1) != 0 ? word(relative(address) - 1) : relative(address);
  }
  // The descriptor of the reference at this place in a mangled name, or 0.
  uint64_t referenced(uint64_t place) const {
    if (u8(place) == kIndirectReference) return word(relative(place + 1));
    return u8(place) == kDirectReference ? relative(place + 1) : 0;
  }

  MetadataKind kind_of(uint64_t metadata) const { return static_cast<MetadataKind>(word(metadata)); }
  uint64_t descriptor_of(uint64_t metadata) const {
    return word(metadata + (kind_of(metadata) == MetadataKind::kClass ? 40 : 8));
  }
  ValueWitnesses witnesses_of(uint64_t metadata) const {
    return this->template at<ValueWitnesses>(word(metadata - 8) + 64);
  }
  uint64_t superclass_of(uint64_t metadata) const { return word(metadata + 8); }
  uint32_t instance_size_of(uint64_t metadata) const { return u32(metadata + 24); }
  uint32_t instance_alignment_of(uint64_t metadata) const { return u16(metadata + 28) + 1; }
  uint64_t captures_of(uint64_t context_metadata) const { return word(context_metadata + 16); }
  uint64_t boxed_type_of(uint64_t box_metadata) const { return word(box_metadata + 16); }
  uint64_t element_count_of(uint64_t tuple) const { return word(tuple + 8); }
  uint64_t element_of(uint64_t tuple, uint64_t index) const { return word(tuple + 24 + 16 * index); }
  ExistentialFlags existential_flags_of(uint64_t metadata) const { return {u32(metadata + 8)}; }

  ContextKind context_kind(uint64_t descriptor) const { return static_cast<ContextKind>(u32(descriptor) & 0x1f); }
  uint16_t own_flags(uint64_t descriptor) const { return u32(descriptor) >> 16; }
  auto name_of(uint64_t descriptor) const { return this->text(relative(descriptor + 8)); }

  // An extension stands for the type that it extends, where it refers to that type's descriptor.
  uint64_t parent_of(uint64_t descriptor) const {
    const uint64_t parent = maybe_indirect(descriptor + 4);
    if (parent == 0 || context_kind(parent) != ContextKind::kExtension) return parent;
    const uint64_t extended = referenced(relative(parent + 8));
    return extended != 0 ? extended : parent;
  }

  // Generic parameters of the enclosing declarations come first, and are counted too.
  uint32_t parameter_count(uint64_t descriptor) const {
    const uint64_t signature = signature_of(descriptor);
    return signature != 0 ? u16(signature) : 0;
  }

  GenericArgument argument_of(uint64_t metadata, uint32_t index) const {
    constexpr uint8_t kIsStored = 0x80, kIsInteger = 2;
    const uint64_t descriptor = descriptor_of(metadata);
    const uint64_t signature = signature_of(descriptor), parameters = signature + 8;
    uint64_t slot = metadata + (kind_of(metadata) == MetadataKind::kClass ? own_members_of(descriptor) : 16);
    if ((u16(signature + 6) & 1) != 0) {  // the lengths of parameter packs come first
      slot += 8 * u16(parameters + ((u16(signature) + 3) & ~3) + 12 * u16(signature + 2) + 2);
    }
    for (uint32_t before = 0; before < index; ++before) slot += (u8(parameters + before) & kIsStored) != 0 ? 8 : 0;
    const uint8_t parameter = u8(parameters + index);
    if (parameter == kIsStored) return {GenericArgument::Kind::kType, word(slot)};
    if (parameter == (kIsStored | kIsInteger)) return {GenericArgument::Kind::kInteger, word(slot)};
    return {GenericArgument::Kind::kOther, 0};
  }

  // The address of the offsets of a class's own stored properties, one word each.
  uint64_t field_offsets_of(uint64_t metadata) const {
    const uint64_t descriptor = descriptor_of(metadata);
    return metadata + 8 * u32(descriptor + 40) +
           (has_resilient_superclass(descriptor) ? own_members_of(descriptor) : 0);
  }

 private:
  bool has_resilient_superclass(uint64_t descriptor) const { return (own_flags(descriptor) >> 13 & 1) != 0; }

  // Where the part of a class's metadata starts that it does not inherit.
  int64_t own_members_of(uint64_t descriptor) const {
    if (has_resilient_superclass(descriptor)) return word(relative(descriptor + 24));
    if ((own_flags(descriptor) >> 12 & 1) != 0) return -8 * int64_t{u32(descriptor + 24)};
    return 8 * int64_t{u32(descriptor + 28) - u32(descriptor + 32)};
  }

  uint64_t signature_of(uint64_t descriptor) const {
    if (descriptor == 0 || (u32(descriptor) & 0x80) == 0) return 0;
    switch (context_kind(descriptor)) {
      case ContextKind::kAnonymous:
        return descriptor + 8;
      case ContextKind::kExtension:
        return descriptor + 12;
      case ContextKind::kStruct:
      case ContextKind::kEnum:
        return descriptor + 36;
      case ContextKind::kClass:
        return descriptor + 52;
      default:
        return 0;
    }
  }
};

}  // namespace heapscope::protocol::swift
