#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "readers/gobject/glib.h"
#include "readers/native/native_reader.h"

namespace heapscope::readers::gobject {

// An instance's block holds the private data of each class, the most derived first, and then the instance.
struct InstanceType {
  struct Pointer {
    uint64_t offset = 0;  // in the block
    trace::StringId field = 0;
  };

  std::string name;
  trace::TypeId id = 0;
  uint64_t private_size = 0;
  uint64_t instance_size = 0;
  bool is_object = false;
  bool starts_floating = false;
  bool is_library = false;
  std::vector<trace::Field> fields;  // by offset in the block
  std::vector<Pointer> pointers;     // the words that debug information says may hold one
  std::vector<Range> undeclared;     // what no debug information covers
};

// The instantiable types of one stopped process, read from libgobject's nodes on first use.
class Types {
 public:
  Types(Heap& heap, Glib& glib, NativeReader& debug_information)
      : heap_(heap), glib_(glib), debug_information_(debug_information) {}

  const InstanceType* find(uint64_t gtype, int depth = 0);  // also gives the catalog its layout

  // The type of the instance that a block from g_type_create_instance holds, or null.
  const InstanceType* of_block(const trace::Block& block);

  std::string_view boxed_name(uint64_t gtype);  // empty unless it is a boxed type

  // Shows in the layout that a field was registered as a weak pointer.
  void mark_weak(const InstanceType& type, uint64_t offset);

 private:
  bool looks_like_instance(uint64_t address);
  std::optional<InstanceType> read_node(uint64_t node, int depth);
  void add_fields(InstanceType& type, const LoadedModule* module, const std::string& struct_name, Range part,
                  uint64_t struct_offset);
  void describe(InstanceType& type);

  Heap& heap_;
  Glib& glib_;
  NativeReader& debug_information_;
  absl::node_hash_map<uint64_t, std::optional<InstanceType>> types_;
  absl::node_hash_map<uint64_t, std::string> boxed_names_;
};

}  // namespace heapscope::readers::gobject
