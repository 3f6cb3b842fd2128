#pragma once

#include <vector>

#include "trace/file/record.h"
#include "trace/model/snapshot.h"

// The field numbers of a snapshot's records. A number is never reused.
namespace heapscope::trace {

void fields(Is<OverdueObject> auto& object, auto&& field) {
  field(1, object.address);
  field(2, object.number);
  field(3, object.stack);
}

void fields(Is<SnapshotInfo> auto& info, auto&& field) {
  field(1, info.process);
  field(2, info.name);
  field(3, info.cause);
  field(4, info.time);
  field(5, info.event_index);
  field(6, info.pause);
  field(7, info.omission);
  field(8, info.lacks_blocks);
  field(12, info.overdue);
}

// The head of a kSnapshot chunk.
struct SnapshotHead {
  SnapshotInfo info;
  uint64_t blocks = 0;
  uint64_t edges = 0;
  uint64_t bytes = 0;  // of the blocks; version 1 lacks it
};

void fields(Is<SnapshotHead> auto& head, auto&& field) {
  field(1, head.info);
  field(2, head.blocks);
  field(3, head.edges);
  field(4, head.bytes);
}

void fields(Is<Root> auto& root, auto&& field) {
  field(1, root.kind);
  field(2, root.name);
  field(3, root.type);
  field(4, root.is_library);
}

void fields(Is<Spare> auto& spare, auto&& field) {
  field(1, spare.type);
  field(2, spare.bytes);
}

// The one column of a kSnapshot chunk: the members of a Snapshot that are too small to need parts.
void fields(Is<Snapshot> auto& snapshot, auto&& field) {
  field(1, snapshot.roots);
  field(2, snapshot.spare);
}

}  // namespace heapscope::trace
