#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "record/core/traced_process.h"
#include "snapshot/stopped_process.h"

namespace heapscope::record {

// Read from outside, which needs the same permission as ptrace.
class DirectMemory : public process::Memory {
 public:
  explicit DirectMemory(int tid) : tid_(tid) {}
  size_t read(uint64_t address, std::span<std::byte> into) override;

 private:
  int tid_;
  std::once_flag opened_;
  Descriptor file_;
};

// Handed over by the thread that waits for the snapshot. Throws Error if that thread is gone.
class HandedOverMemory : public process::Memory {
 public:
  HandedOverMemory(TracedProcess& process, uint32_t ring) : process_(process), ring_(ring) {}
  size_t read(uint64_t address, std::span<std::byte> into) override;

  std::string maps();

  // Returns the other threads, or nothing if one would not stop.
  std::optional<std::vector<protocol::ThreadContext>> stop_other_threads();

 private:
  uint64_t run(protocol::Errand errand, uint64_t address = 0, uint64_t length = 0);
  protocol::Handover& handover() { return process_.rings().header().handover; }

  TracedProcess& process_;
  uint32_t ring_;
  std::mutex reading_;
};

// Adds the memory that the library has mapped for itself.
std::vector<snapshot::Region> with_own_regions(std::span<const snapshot::Region> others, process::Memory& memory,
                                               const protocol::ProcessHeader& header);

}  // namespace heapscope::record
