#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string_view>
#include <utility>

#include "readers/swift/instances.h"
#include "trace/model/catalog.h"

namespace heapscope::readers::swift {

// Code that the compiler made up has no line.
inline bool is_in_source(const symbols::SourceLocation& location) {
  return location.line != 0 && location.file.ends_with(".swift");
}

// Puts Swift's types into the trace's catalog, in Swift's words. A type that has its layout there is left as it is.
class Descriptions {
 public:
  Descriptions(Heap& heap, Instances& instances, Layouts& layouts)
      : heap_(heap),
        catalog_(heap.catalog()),
        instances_(instances),
        layouts_(layouts),
        images_(layouts.types().images()) {}

  // Each also describes the structs and enums that lie in the object.
  trace::TypeId of_object(const Instance& instance, std::string_view name);
  trace::TypeId of_box(const Instance& context);
  trace::TypeId of_closure(const Instance& context, trace::StackId allocated_by, uint64_t function);  // 0 if unknown

  void add_value(const ValueLayout& layout);
  void add_declared_types();  // of the program's own modules, whether or not one is on the heap

 private:
  void fill(trace::Type& type, const ValueLayout& layout, std::span<const std::string> declared_in = {});
  symbols::SourceLocation closure_site(trace::StackId stack, uint64_t function);

  Heap& heap_;
  trace::Catalog& catalog_;
  Instances& instances_;
  Layouts& layouts_;
  Images& images_;
  absl::flat_hash_set<const ValueLayout*> added_values_;
  absl::flat_hash_map<const Instance*, trace::TypeId> boxes_;
  absl::flat_hash_map<std::pair<const Instance*, trace::StackId>, trace::TypeId> closures_;
  absl::flat_hash_map<uint64_t, symbols::SourceLocation> bodies_;  // by function; finding one searches all symbols
};

}  // namespace heapscope::readers::swift
