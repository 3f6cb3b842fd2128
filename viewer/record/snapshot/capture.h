#pragma once

#include <memory>
#include <optional>
#include <string>

#include "process/frozen_copy.h"
#include "process/stopped_threads.h"
#include "record/core/traced_process.h"

namespace heapscope::record {

// The first half of a snapshot: all that has to be taken while the process is stopped.
struct Capture {
  trace::SnapshotInfo info;
  snapshot::StoppedProcess process;  // without its blocks
  BlockCensus census;
  bool walks_heap = false;  // for the blocks that the census lacks
  std::optional<ResidentReading> resident;

  std::unique_ptr<process::LiveMemory> own_memory;  // the process's
  std::unique_ptr<process::FrozenCopy> copy;        // without one, the process has to be stopped until it has been read
  uint64_t mapped_address = 0;                      // can be read for as long as the memory exists
  int requester = 0;                                // the thread that asked for it, if ptrace holds that
  uint64_t resident_bytes = 0;
};

// Stops the process, and fills in the capture, whose `info` has its name and cause. `pages` are the process's as they
// were a moment ago; without them it makes no copy. The caller lets the threads go. Throws Error, with the remedy.
void capture_process(Recording& recording, TracedProcess& process, process::StoppedThreads& threads,
                     std::optional<process::ResidentPages> pages, Capture& capture);

}  // namespace heapscope::record
