#include "readers/qt/connections.h"

#include <fmt/core.h>

namespace heapscope::readers::qt {
namespace {

// ConnectionData has the vector of signals, and the first of the connections that the object receives. The vector has
// its length, and then the first and last connection to any signal and to each signal.
constexpr uint64_t kSignalVector = 8, kFirstIncoming = 16, kTableSize = 40;
constexpr uint64_t kVectorLength = 8, kFirstList = 16, kListSize = 16;

// A Connection has two links among the receiver's connections and two among the signal's.
constexpr uint64_t kNextOfSignal = 16, kSender = 32, kSlotObject = 56, kConnectionSize = 88;

}  // namespace

Connections::Connections(Walk& walk, MetaObjects& meta_objects, int version)
    : walk_(walk),
      meta_objects_(meta_objects),
      table_offset_(version == 5 ? 64 : 96),
      table_type_(qt_type(walk, "QObject connection table", trace::TypeRole::kStorage)),
      connection_type_(qt_type(walk, "QObjectPrivate::Connection", trace::TypeRole::kInternal)),
      slot_type_(qt_type(walk, "QtPrivate::QSlotObjectBase", trace::TypeRole::kObject)) {}

void Connections::read(uint64_t object, NodeId data) {
  Heap& heap = walk_.heap();
  const uint64_t slot = walk_.block(data).address + table_offset_, address = walk_.word(slot);
  if (address == 0) return;
  const NodeId table = walk_.unclaimed_block(address, kTableSize);
  if (!check_.count(table != kNoNode)) return;
  own_storage(heap, data, slot, table, table_type_);
  incoming_links_.push_back(address + kFirstIncoming);

  const uint64_t lists = walk_.word(address + kSignalVector), length = walk_.word(lists + kVectorLength);
  const NodeId vector =
      length < UINT32_MAX ? walk_.unclaimed_block(lists, kFirstList + (length + 1) * kListSize) : kNoNode;
  if (vector == kNoNode) return;
  own_storage(heap, table, address + kSignalVector, vector, table_type_);
  for (uint64_t index = 0; index <= length; ++index) {
    read_list(object, data, lists + kFirstList + index * kListSize, index - 1);
  }
}

void Connections::read_list(uint64_t object, NodeId data, uint64_t list, uint64_t signal) {
  Heap& heap = walk_.heap();
  uint64_t link = list;
  for (uint64_t index = 0; walk_.word(link) != 0; ++index) {
    const uint64_t address = walk_.word(link);
    const NodeId connection = walk_.unclaimed_block(address, kConnectionSize);
    if (connection == kNoNode || walk_.word(address + kSender) != object) return;
    const MetaObjects::Class& sender = meta_objects_.of_object(object);
    const auto [field, is_new] =
        fields_.try_emplace(std::tuple(&sender, signal, std::min(index, kFirstUnnumberedElement)));
    if (is_new) {
      const std::string name = signal < sender.signal_names.size()
                                   ? fmt::format("signal \"{}\"", sender.signal_names[signal])
                                   : "connections";
      field->second = heap.catalog().intern_field(name + element_name(index), trace::kElement);
    }
    own_storage(heap, data, link, connection, connection_type_, field->second);
    read_connection(connection);
    link = address + kNextOfSignal;
  }
  heap.explain(list, kListSize);
}

// The word of the slot object may instead be the address of a function that calls a slot by its number.
void Connections::read_connection(NodeId connection) {
  Heap& heap = walk_.heap();
  const uint64_t address = walk_.block(connection).address;
  heap.explain(address + kWordSize, kWordSize);
  heap.explain(address + kNextOfSignal + kWordSize, 2 * kWordSize);
  incoming_links_.push_back(address);
  const NodeId slot_object = walk_.block_starting_at(walk_.word(address + kSlotObject), 2 * kWordSize);
  if (slot_object == kNoNode) return;
  heap.add_edge(connection, address + kSlotObject, slot_object, 0, Strength::kStrong);
  walk_.claim({slot_object, slot_type_});
}

// A receiver does not keep its senders alive. A link to a connection whose sender was not found is left to the scan.
void Connections::finish() {
  Heap& heap = walk_.heap();
  for (const uint64_t link : incoming_links_) {
    const NodeId connection = walk_.block_starting_at(walk_.word(link));
    if (connection != kNoNode && walk_.block(connection).type == connection_type_) heap.explain(link, kWordSize);
  }
  check_.report(heap);
}

}  // namespace heapscope::readers::qt
