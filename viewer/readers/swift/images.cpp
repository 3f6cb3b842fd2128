#include "readers/swift/images.h"

#include <algorithm>

#include "names/type_names.h"

namespace heapscope::readers::swift {

bool has_swift_code(const symbols::ModuleFile* file) {
  return file != nullptr && file->section("swift5_type_metadata");
}

bool is_toolchain_module(std::string_view name) {
  static constexpr std::string_view kNames[] = {"Swift",       "Dispatch",    "Glibc",        "Synchronization",
                                                "Distributed", "Observation", "RegexBuilder", "Runtime",
                                                "Testing",     "XCTest"};
  return name.starts_with('_') || name.starts_with("Foundation") ||
         std::find(std::begin(kNames), std::end(kNames), name) != std::end(kNames);
}

Images::Images(Heap& heap) : heap_(heap), metadata_(heap) {}

std::vector<Range> Images::sections(std::string_view name) const {
  std::vector<Range> ranges;
  for (const LoadedModule& module : heap_.process().modules) {
    if (const auto section = module.file->section(name)) {
      ranges.push_back({module.bias + section->begin, module.bias + section->end});
    }
  }
  return ranges;
}

const std::vector<uint64_t>& Images::declarations() {
  if (!declarations_.empty()) return declarations_;
  for (const std::string_view name : {"swift5_type_metadata", "swift5_type_metadata_2", "swift5_protocols"}) {
    for (const Range section : sections(name)) {
      for (uint64_t record = section.begin; record < section.end; record += sizeof(int32_t)) {
        // An indirect record is of another module's type.
        if (metadata_.u32(record) % 4 == 0 && metadata_.relative(record) != 0) {
          declarations_.push_back(metadata_.relative(record));
        }
      }
    }
  }
  return declarations_;
}

uint64_t Images::find_declaration(std::string_view qualified_name) {
  if (declaration_by_name_.empty()) {
    for (const uint64_t descriptor : declarations()) {
      if (module_of(descriptor) == "__C") continue;
      const auto [entry, is_new] = declaration_by_name_.try_emplace(this->qualified_name(descriptor), descriptor);
      if (entry->second != descriptor) entry->second = 0;
    }
  }
  const auto found = declaration_by_name_.find(std::string(qualified_name));
  return found != declaration_by_name_.end() ? found->second : 0;
}

std::string Images::qualified_name(uint64_t descriptor) const {
  return names::without_arguments(abi::TypeNamer(metadata_).of_declaration(descriptor, [](uint32_t) { return ""; }));
}

std::string Images::module_of(uint64_t descriptor) const {
  constexpr int kMaxNesting = 64;
  for (int depth = 0; depth < kMaxNesting && descriptor != 0; depth++) {
    if (metadata_.context_kind(descriptor) == abi::ContextKind::kModule) return metadata_.name_of(descriptor);
    descriptor = metadata_.maybe_indirect(descriptor + 4);
  }
  return "";
}

constexpr uint16_t kFieldRecordSize = 12;

// A damaged pointer can make any bytes pass for a descriptor. The table's record size, which is fixed, tells them
// apart.
bool Images::has_fields(uint64_t descriptor) const {
  return descriptor != 0 && metadata_.u32(descriptor + 16) != 0 &&
         metadata_.u16(metadata_.relative(descriptor + 16) + 10) == kFieldRecordSize;
}

std::vector<DeclaredField> Images::fields_of(uint64_t descriptor) const {
  constexpr uint32_t kMaxFields = 1 << 16, kIsIndirect = 1;
  std::vector<DeclaredField> fields;
  if (!has_fields(descriptor)) return fields;
  const uint64_t table = metadata_.relative(descriptor + 16);
  const uint32_t count = std::min(metadata_.u32(table + 12), kMaxFields);
  for (uint64_t record = table + 16; fields.size() < count; record += kFieldRecordSize) {
    fields.push_back({metadata_.text(metadata_.relative(record + 8)), metadata_.relative(record + 4),
                      (metadata_.u32(record) & kIsIndirect) != 0});
  }
  return fields;
}

}  // namespace heapscope::readers::swift
