#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "abi/swift_names.h"
#include "readers/common/reader.h"

namespace heapscope::readers::swift {

namespace abi = protocol::swift;

inline constexpr std::string_view kLanguage = "Swift";

// Nothing that is read through it can be trusted, so every loop over what it gives needs a limit.
class HeapMemory {
 public:
  explicit HeapMemory(Heap& heap) : heap_(&heap) {}

  template <typename T>
  T at(uint64_t address) const {
    return heap_->read<T>(address).value_or(T{});
  }
  std::string text(uint64_t address) const { return heap_->read_string(address); }

 private:
  Heap* heap_;
};

using Metadata = abi::Metadata<HeapMemory>;

bool has_swift_code(const symbols::ModuleFile* file);

// Whether a module comes with the toolchain, by its name in Swift.
bool is_toolchain_module(std::string_view name);

// A stored property or an enum's case.
struct DeclaredField {
  std::string name;
  uint64_t mangled_type = 0;  // an address; 0 for a case without a payload
  bool is_indirect = false;
};

// The sections in which the compiler describes the declarations of a process's modules.
class Images {
 public:
  explicit Images(Heap& heap);

  const Heap& heap() const { return heap_; }
  const Metadata& metadata() const { return metadata_; }
  std::vector<Range> sections(std::string_view name) const;

  // The descriptors of all types and protocols.
  const std::vector<uint64_t>& declarations();
  uint64_t find_declaration(std::string_view qualified_name);  // 0 if there is none, or several

  std::string qualified_name(uint64_t descriptor) const;  // "app.Shelf.Slot", "Array"
  std::string module_of(uint64_t descriptor) const;

  bool has_fields(uint64_t descriptor) const;  // false after -disable-reflection-metadata
  std::vector<DeclaredField> fields_of(uint64_t descriptor) const;

 private:
  Heap& heap_;
  Metadata metadata_;
  std::vector<uint64_t> declarations_;
  absl::flat_hash_map<std::string, uint64_t> declaration_by_name_;
};

}  // namespace heapscope::readers::swift
