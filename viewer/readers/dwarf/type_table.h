#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/dwarf/dwarf_types.h"
#include "readers/dwarf/library_types.h"
#include "readers/dwarf/shape.h"
#include "readers/dwarf/type_spelling.h"
#include "symbols/module_file.h"
#include "symbols/scopes.h"
#include "trace/model/catalog.h"

namespace heapscope::readers::native {

// A type of C, C++ or Rust. Each unit has its own entry for a type, and so its own NativeType.
struct NativeType {
  Die die;  // its definition if there is one; none for void
  Language language = Language::kC;
  uint64_t size = 0;         // 0 if unknown
  std::string library_name;  // "std::vector", "alloc::rc::Rc"; empty unless it is a standard library's or has a row
  const LibraryType* row = nullptr;
  bool is_closure = false;
  bool is_coroutine_frame = false;
  bool has_vtable = false;
  bool has_flexible_end = false;  // its last member is an array that may run on

  // The table fills these in on first use.
  std::string name;
  uint64_t alignment = 0;
  std::optional<ShapePointer> shape;
  ShapePointer owning_shape;  // of a pointer, where a library owns by it
  bool has_library_shape = false;
  trace::TypeId id = 0;
  trace::TypeId array_id = 0;
};

// A member at any depth.
struct Found {
  uint64_t offset = 0;
  Die type;
};

// The types of a recording's modules, and their entries in its catalog.
class TypeTable {
 public:
  explicit TypeTable(trace::Catalog& catalog) : catalog_(catalog) {}

  // A type that a unit only declares is looked for in the modules that were added.
  void add_module(symbols::ModuleFile& module);

  NativeType& of(const Die& type);
  NativeType* named(std::string_view qualified_name, const Die& near = {});
  NativeType* class_of(const Die& function);
  symbols::Scopes& scopes() { return scopes_; }

  const std::string& name(NativeType& type);
  std::string spell(const Die& type) { return spell_type(scopes_, type); }
  uint64_t alignment(NativeType& type);
  const Shape* shape(NativeType& type);
  const Shape* member_shape(const NativeType& record, const Member& member);

  // The shallowest member or base that has one of the names. A name with a '<' is the beginning of a base's.
  std::optional<Found> find_member(const Die& type, std::initializer_list<std::string_view> names);
  std::optional<uint64_t> offset_of(const Die& type, std::initializer_list<std::string_view> names);

  trace::TypeId id(NativeType& type);
  trace::TypeId array_id(NativeType& element);
  trace::TypeId id_without_layout(Language language, std::string_view name,
                                  trace::TypeRole role = trace::TypeRole::kObject);
  trace::TypeId storage_id(Language language, std::string_view container);
  void set_header_size(trace::TypeId type, uint64_t size);

 private:
  NativeType& add(const Die& die);
  Die definition_named(std::string_view qualified_name, const Die& near);

  trace::Catalog& catalog_;
  std::vector<symbols::ModuleFile*> modules_;
  symbols::Scopes scopes_;
  std::deque<NativeType> types_;
  absl::flat_hash_map<const void*, NativeType*> type_of_entry_;
};

inline Range range_of(TypeTable& types, const Found& member) {
  return {member.offset, member.offset + types.of(member.type).size};
}

}  // namespace heapscope::readers::native
