#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "readers/common/layout_check.h"
#include "readers/common/reader.h"
#include "readers/gobject/instances.h"

namespace heapscope::readers::gobject {

struct HashTable {
  struct Item {
    uint64_t value = 0;
    uint64_t slot = 0;  // 0 where the table keeps 32 bits of each pointer, which no scan would find
  };
  struct Entry {
    Item key, value;
  };

  NodeId node = trace::kNoNode;
  uint64_t destroy_key = 0;
  uint64_t destroy_value = 0;
  std::vector<Entry> entries;
};

// GLib's containers, which are known by their stack and their shape.
class Containers {
 public:
  Containers(Heap& heap, Glib& glib, const Instances& instances) : heap_(heap), glib_(glib), instances_(instances) {}

  // Claims a GHashTable with its arrays, and leaves its entries to the caller.
  std::optional<HashTable> take_hash_table(NodeId node);
  void add_entry(const HashTable& table, const HashTable::Entry& entry);

  void read_unclaimed();

 private:
  void read_pointer_array(NodeId node);
  void add_element(NodeId from, HashTable::Item item, trace::StringId field, uint64_t destroy);
  trace::TypeId type_named(std::string_view name);

  Heap& heap_;
  Glib& glib_;
  const Instances& instances_;
  LayoutCheck hash_tables_{"GLib's hash tables", "an object that has a signal handler counts as reachable"};
  ElementNames elements_{heap_.catalog()};
  absl::flat_hash_map<std::string_view, trace::TypeId> types_;
  trace::StringId key_field_ = heap_.catalog().intern_field("[key]", trace::kElement);
  trace::StringId value_field_ = heap_.catalog().intern_field("[value]", trace::kElement);
};

}  // namespace heapscope::readers::gobject
