#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "readers/common/layout_check.h"
#include "readers/gobject/containers.h"
#include "readers/gobject/instances.h"

namespace heapscope::readers::gobject {

struct WeakSlot {
  const Instance* target = nullptr;
  bool is_plain_pointer = false;  // not a GWeakRef, and so the program can use it as any other pointer
};

// The list that hangs from each GObject: what g_object_set_data attached, and GLib's own records of weak references,
// toggle references and watched closures.
class ObjectData {
 public:
  ObjectData(Heap& heap, Glib& glib, const Instances& instances, Containers& containers)
      : heap_(heap), glib_(glib), instances_(instances), containers_(containers) {}

  // Also sets the object's counts.
  void read(const Instance& object);
  void report_unknown_layouts() const;

  // By the address of each registered weak pointer or GWeakRef. They are not explained yet.
  const absl::flat_hash_map<uint64_t, WeakSlot>& weak_slots() const { return weak_slots_; }

  // Whether the closure is invalidated when this object goes, and so does not own it.
  bool is_watched(uint64_t closure, uint64_t object) const { return watched_.contains(std::pair(closure, object)); }

 private:
  enum class Kind : uint8_t { kProgram, kWeakNotifies, kWeakLocations, kToggles, kClosures };

  struct Key {
    Kind kind = Kind::kProgram;
    trace::StringId field = 0;
  };

  Key key_of(uint32_t quark);
  Range own_list(const Instance& object, uint64_t list);
  Range own_record(const Instance& object, uint64_t slot, Key key, uint64_t entry_size);
  uint32_t read_callbacks(const Instance& object, uint64_t slot, Key key);
  uint32_t read_weak_locations(const Instance& object, uint64_t record);
  void read_closures(const Instance& object, uint64_t slot, Key key);

  Heap& heap_;
  Glib& glib_;
  const Instances& instances_;
  Containers& containers_;
  LayoutCheck lists_{"GObject's lists of data", "what they point at counts as held, weak references too"};
  absl::flat_hash_map<Kind, LayoutCheck> records_;
  trace::TypeId storage_ = 0;
  absl::flat_hash_map<uint32_t, Key> keys_;
  absl::flat_hash_map<uint64_t, WeakSlot> weak_slots_;
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> watched_;
};

}  // namespace heapscope::readers::gobject
