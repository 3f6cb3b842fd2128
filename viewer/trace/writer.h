#pragma once

#include <cstdint>
#include <string>

#include "support/descriptor.h"
#include "trace/catalog.h"
#include "trace/snapshot.h"

namespace heapscope::trace {

// Appends to a trace: one stream of events for the whole process tree, and what is new in the catalog.
// Whatever a chunk refers to is written before it, so every prefix of the file is a trace.
// For one thread; compression and writing happen on a thread of the Writer's own.
// After a failed write, such as on a full disk, it drops everything and `failure` says why.
class Writer {
 public:
  Writer(Descriptor file, Catalog& catalog);
  ~Writer();

  // Every event so far happened by `now`, and every later one after it. Readers spread events evenly between ticks.
  void tick(Time now);

  BlockNumber allocate(ThreadId thread, StackId stack, uint64_t size);
  void free(ThreadId thread, BlockNumber block, uint64_t size);
  void name(BlockNumber block, TypeId type);

  // `change` is positive for retains and negative for releases; 0 is an autorelease.
  // `count` is the strong count in the object's header before the call, or 0 if unknown.
  void count(ThreadId thread, StackId stack, BlockNumber block, int32_t change, uint32_t count);

  // Its blocks stay persistent, but no longer add to the live bytes of the tree.
  void end_process(ProcessId process);

  void add_snapshot(Snapshot snapshot);

  BlockNumber next_block() const;
  uint64_t event_count() const;

  void flush();   // hands all that is buffered to the writing thread
  void finish();  // marks the trace as whole, and returns when it is written
  std::string failure() const;
};

}  // namespace heapscope::trace
