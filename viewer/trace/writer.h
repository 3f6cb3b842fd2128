#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "support/descriptor.h"
#include "trace/codec/event_encoder.h"
#include "trace/codec/snapshot_codec.h"
#include "trace/codec/tally.h"
#include "trace/model/catalog.h"

namespace heapscope::trace {

class TraceHandle;

// Appends to a trace: one stream of events for the whole process tree, and what is new in the catalog.
// Whatever a chunk refers to is written before it, so every prefix of the file is a trace.
// For one thread, which also encodes the events: handing them to another core costs more than that. Compression and
// writing happen on a thread of the Writer's own.
// After a failed write, such as on a full disk, it drops everything and `failure` says why.
class Writer {
 public:
  // The trace takes at most `keep` bytes of disk; 0 stands for the default.
  // A recording numbers its blocks from 0. Another `first_block` reaches numbers that would take years of events.
  Writer(Descriptor file, Catalog& catalog, uint64_t keep = 0, BlockNumber first_block = 0);
  ~Writer();  // writes what is buffered; without `finish`, the trace is incomplete

  // Every event so far happened by `now`, and every later one after it. Readers spread events evenly between ticks.
  void tick(Time now);

  [[gnu::always_inline]] BlockNumber allocate(ThreadId thread, StackId stack, uint64_t size) {
    prepare_for(thread);
    tally_.allocate(size);
    return events_.allocate(stack, size);
  }

  // The block must be live, and `thread` of the process that allocated it.
  [[gnu::always_inline]] void free(ThreadId thread, BlockNumber block, uint64_t size) {
    prepare_for(thread);
    tally_.free(size);
    events_.free(block);
  }

  void name(BlockNumber block, TypeId type);

  // `change` is positive for retains and negative for releases; 0 is an autorelease.
  // `count` is the strong count in the object's header before the call, or 0 if unknown.
  void count(ThreadId thread, StackId stack, BlockNumber block, int32_t change, uint32_t count) {
    prepare_for(thread);
    tally_.count();
    events_.count(stack, block, change, count);
  }

  // Its blocks stay persistent, but no longer add to the live bytes of the tree.
  void end_process(ProcessId process);

  void add_snapshot(PackedSnapshot snapshot);  // its events must have been added

  BlockNumber next_block() const { return events_.next_block(); }
  uint64_t event_count() const { return events_.event_count(); }

  void flush();               // hands all that is buffered to the writing thread
  void flush_and_forget();    // also lets go of the catalog's ended threads and processes
  void wait_until_written();  // all that was flushed; for any thread
  void finish();              // marks the trace as whole, and returns when it is written
  std::string failure() const;
  TraceHandle& handle();

 private:
  [[gnu::always_inline]] void prepare_for(ThreadId thread) {
    if (thread != thread_ || events_.is_batch_full()) [[unlikely]]
      prepare_slowly(thread);
  }
  void prepare_slowly(ThreadId thread);
  void make_room();
  void note_refused_snapshots();

  static constexpr ThreadId kNoThread = UINT32_MAX;
  ThreadId thread_ = kNoThread;  // for whose events the next two are prepared
  Tally tally_;
  EventEncoder events_;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace heapscope::trace
