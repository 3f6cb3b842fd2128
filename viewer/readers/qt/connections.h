#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "readers/common/layout_check.h"
#include "readers/qt/meta_objects.h"
#include "readers/qt/qt_types.h"

namespace heapscope::readers::qt {

// A sender owns its connections, and a connection its lambda. The layout is that of Qt 5.13 and later.
class Connections {
 public:
  Connections(Walk& walk, MetaObjects& meta_objects, int version);

  // `data` is the block of the object's QObjectPrivate.
  void read(uint64_t object, NodeId data);

  // After the last object.
  void finish();

 private:
  void read_list(uint64_t object, NodeId data, uint64_t list, uint64_t signal);
  void read_connection(NodeId connection);

  Walk& walk_;
  MetaObjects& meta_objects_;
  uint64_t table_offset_;
  trace::TypeId table_type_, connection_type_, slot_type_;
  std::vector<uint64_t> incoming_links_;
  absl::flat_hash_map<std::tuple<const MetaObjects::Class*, uint64_t, uint64_t>, trace::StringId> fields_;
  LayoutCheck check_{"Qt's connections", "a cycle through a connected lambda may show as lost"};
};

}  // namespace heapscope::readers::qt
