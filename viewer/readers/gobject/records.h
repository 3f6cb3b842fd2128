#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "readers/gobject/instances.h"

namespace heapscope::readers::gobject {

// The structs of GLib and GStreamer that have a reference count and are no GObjects. Each starts its block.
class Records {
 public:
  Records(Heap& heap, const Instances& instances) : heap_(heap), instances_(instances) {}

  static bool is_count(uint32_t number) { return number > 0 && number < 1 << 24; }

  trace::TypeId type_named(std::string_view name, trace::TypeRole role = trace::TypeRole::kObject);

  // Claims the block. All records are added before any reference to one.
  void add(NodeId node, std::string_view type, uint32_t count, bool is_floating = false);

  // For a pointer that holds a reference. It is raw if its target has no count.
  void add_owner(NodeId from, uint64_t slot, trace::StringId field);
  void add_owner(NodeId from, uint64_t slot, std::string_view field) {
    add_owner(from, slot, heap_.catalog().intern(field));
  }

 private:
  Heap& heap_;
  const Instances& instances_;
  absl::flat_hash_map<std::string, trace::TypeId> types_;
};

}  // namespace heapscope::readers::gobject
