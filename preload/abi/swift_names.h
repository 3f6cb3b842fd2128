#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "abi/swift_metadata.h"

namespace heapscope::protocol::swift {

// Spells a type as the runtime does, but without the module "Swift": `_DictionaryStorage<String, app.Page>`.
// A name that is too long or nested too deeply is cut.
template <typename Memory>
class TypeNamer {
 public:
  explicit constexpr TypeNamer(const Metadata<Memory>& metadata) : metadata_(metadata) {}

  // Each result lasts until the next call.
  std::string_view of_metadata(uint64_t metadata) {
    size_ = 0;
    write_type(metadata);
    return {text_, size_};
  }

  // `argument(index)` gives the name of a generic argument.
  template <typename Argument>
  std::string_view of_declaration(uint64_t descriptor, const Argument& argument) {
    size_ = 0;
    write_declaration(descriptor, [&](uint32_t index) { write(argument(index)); });
    return {text_, size_};
  }

 private:
  static constexpr int kMaxDepth = 24;

  bool is_full() const { return size_ == sizeof text_; }
  void write(std::string_view part) {
    const size_t length = std::min(part.size(), sizeof text_ - size_);
    std::copy_n(part.data(), length, text_ + size_);
    size_ += length;
  }

  template <typename Each>
  void write_list(uint64_t begin, uint64_t end, std::string_view separator, const Each& each) {
    for (uint64_t index = begin; index < end && !is_full(); ++index) {
      if (index != begin) write(separator);
      each(index);
    }
  }

  // Returns how many generic arguments it wrote. Those of a scope without a name go to the next that has one.
  template <typename WriteArgument>
  uint32_t write_declaration(uint64_t descriptor, const WriteArgument& write_argument) {
    if (descriptor == 0 || depth_ == kMaxDepth) return 0;
    const size_t start = size_;
    ++depth_;
    const uint32_t written = write_declaration(metadata_.parent_of(descriptor), write_argument);
    --depth_;
    const ContextKind kind = metadata_.context_kind(descriptor);
    if (kind == ContextKind::kExtension || kind == ContextKind::kAnonymous) return written;
    const auto name = metadata_.name_of(descriptor);
    if (kind == ContextKind::kModule && (name == "Swift" || name == "__C")) return 0;
    if (size_ != start) write(".");
    write(name);
    const uint32_t count = metadata_.parameter_count(descriptor);
    if (count <= written) return written;
    write("<");
    write_list(written, count, ", ", write_argument);
    write(">");
    return count;
  }

  void write_nominal(uint64_t metadata) {
    write_declaration(metadata_.descriptor_of(metadata), [&](uint32_t index) {
      const GenericArgument argument = metadata_.argument_of(metadata, index);
      if (argument.kind == GenericArgument::Kind::kType) return write_type(argument.value);
      if (argument.kind == GenericArgument::Kind::kOther) return write("_");
      char digits[24];
      write({digits, std::to_chars(digits, digits + sizeof digits, static_cast<int64_t>(argument.value)).ptr});
    });
  }

  void write_function(uint64_t metadata) {
    constexpr uint32_t kThrows = 1 << 24, kAsync = 1 << 29;
    const uint32_t flags = metadata_.u32(metadata + 8);
    write("(");
    write_list(0, flags & 0xffff, ", ", [&](uint64_t index) { write_type(metadata_.word(metadata + 24 + 8 * index)); });
    write(")");
    if ((flags & kAsync) != 0) write(" async");
    if ((flags & kThrows) != 0) write(" throws");
    write(" -> ");
    write_type(metadata_.word(metadata + 16));
  }

  void write_existential(uint64_t metadata) {
    const ExistentialFlags flags = metadata_.existential_flags_of(metadata);
    const uint64_t parts = uint64_t{metadata_.u32(metadata + 12)} + (flags.has_superclass() ? 1 : 0);
    write(parts != 0 ? "any " : flags.is_class_bound() ? "AnyObject" : "Any");
    write_list(0, parts, " & ", [&](uint64_t index) {
      const uint64_t part = metadata_.word(metadata + 16 + 8 * index);
      if (index == 0 && flags.has_superclass()) return write_type(part);
      write_declaration(part, [](uint32_t) {});
    });
  }

  void write_type(uint64_t metadata) {
    if (metadata == 0 || depth_ == kMaxDepth) return write("_");
    ++depth_;
    write_by_kind(metadata);
    --depth_;
  }

  void write_by_kind(uint64_t metadata) {
    switch (metadata_.kind_of(metadata)) {
      case MetadataKind::kClass:
      case MetadataKind::kStruct:
      case MetadataKind::kEnum:
      case MetadataKind::kOptional:
        return write_nominal(metadata);
      case MetadataKind::kTuple:
        write("(");
        write_list(0, metadata_.element_count_of(metadata), ", ",
                   [&](uint64_t index) { write_type(metadata_.element_of(metadata, index)); });
        return write(")");
      case MetadataKind::kFunction:
        return write_function(metadata);
      case MetadataKind::kExistential:
        return write_existential(metadata);
      case MetadataKind::kConstrainedExistential:
        return write("any _");
      case MetadataKind::kMetatype:
      case MetadataKind::kExistentialMetatype:
        write_type(metadata_.word(metadata + 8));
        return write(".Type");
      case MetadataKind::kContext: {
        // A box is described as a context with one capture.
        const uint64_t captures = metadata_.captures_of(metadata);
        return write(captures != 0 && metadata_.u32(captures) > 1 ? "closure context" : "box or closure context");
      }
      case MetadataKind::kGenericBox:
        write("box of ");
        return write_type(metadata_.boxed_type_of(metadata));
      case MetadataKind::kErrorBox:
        return write("error box");
      default:
        return write("_");
    }
  }

  const Metadata<Memory>& metadata_;
  char text_[1024] = {};
  size_t size_ = 0;
  int depth_ = 0;
};

}  // namespace heapscope::protocol::swift
