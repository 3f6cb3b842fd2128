#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "process/live_memory.h"
#include "process/resident_pages.h"
#include "process/stopped_threads.h"

namespace heapscope::process {

// The memory of a process as it was at one moment, kept by a child that one of its threads was made to fork. The child
// never runs the program's code, holds no descriptor, and sends no signal when it ends. The kernel ends it if we end.
// Any thread may read it; the rest is for the thread that holds the process.
class FrozenCopy : public Memory {
 public:
  // What is found out before the process stops.
  struct Plan {
    RangeSet saved;           // a fork would share these with the running process or leave them out, so they are copied
    int seccomp_filters = 0;  // that were found harmless
  };

  // Gives nothing where a copy could harm the process. `shares_our_filters` says that if it has as many seccomp filters
  // as we have, they are the same. `spare_bytes` of memory have to stay free, should the process write to every page.
  static std::optional<Plan> plan(int pid, const ResidentPages& pages, bool shares_our_filters, uint64_t spare_bytes);

  // All threads must be stopped. `mappings` are the process's, without those that nobody will read. Null if it fails.
  static std::unique_ptr<FrozenCopy> make(StoppedThreads& threads, const Plan& plan, std::span<const Mapping> mappings,
                                          Memory& original);
  ~FrozenCopy() override;

  size_t read(uint64_t address, std::span<std::byte> into) override;
  void add_written_parts(const Mapping& mapping, Range range, std::vector<Range>& parts) override;

  int pid() const { return pid_; }

  // To be called every few milliseconds. Kills the copy if the process has grown so that memory is about to run out.
  void kill_if_memory_is_low();

  // The three steps that end the copy. The kernel takes a while to free it, and only its parent can reap it.
  void kill();
  bool has_ended();
  bool reap(StoppedThreads& threads) const;  // false if no thread can be borrowed now

 private:
  FrozenCopy(int pid, int pid_in_parent, int seccomp_filters)
      : pid_(pid), pid_in_parent_(pid_in_parent), seccomp_filters_(seccomp_filters) {}
  bool close_descriptors(const Gadgets& gadgets);
  void save(const Plan& plan, std::span<const Mapping> mappings, Memory& original);

  const int pid_, pid_in_parent_, seccomp_filters_;
  bool has_ended_ = false;
  std::chrono::steady_clock::time_point next_memory_check_;
  std::optional<LiveMemory> memory_;
  RangeSet saved_mappings_;
  std::map<uint64_t, std::vector<std::byte>> saved_by_end_;
};

}  // namespace heapscope::process
