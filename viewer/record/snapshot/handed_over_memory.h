#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "process/live_memory.h"
#include "record/core/traced_process.h"

namespace heapscope::record {

// The memory of a process that is closed to us, handed over by the thread that waits for the snapshot. Throws Error if
// that thread is gone. Any thread may read it; the rest is for the recorder's.
class HandedOverMemory : public process::LiveMemory {
 public:
  HandedOverMemory(TracedProcess& process, RecorderCalls& calls, int tid)
      : LiveMemory(tid, process.rings().header().own_regions), process_(process.handle()), calls_(calls) {}
  size_t read(uint64_t address, std::span<std::byte> into) override;

  std::string maps();

  // Returns the other threads, or nothing if one would not stop.
  std::optional<std::vector<protocol::ThreadContext>> stop_other_threads();

 private:
  uint64_t run(protocol::HandoverTask task, uint64_t address = 0, uint64_t length = 0);
  TracedProcess& traced();
  protocol::Handover& handover() { return traced().rings().header().handover; }

  std::weak_ptr<TracedProcess> process_;
  RecorderCalls& calls_;
};

}  // namespace heapscope::record
