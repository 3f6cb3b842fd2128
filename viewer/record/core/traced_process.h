#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "record/core/listener.h"
#include "record/core/public_arguments.h"
#include "record/core/resident_watch.h"
#include "record/events/heap_tracker.h"
#include "record/events/loaded_modules.h"
#include "record/events/ring_merger.h"
#include "record/recording/recording.h"

namespace heapscope::record {

// What a fork passes on.
struct Inheritance {
  std::unique_ptr<HeapTracker> memory;
  std::string untraced_reason;
};

// A thread that waits for its snapshot.
struct SnapshotRequest {
  uint32_t ring;
  std::string name;
  trace::SnapshotCause cause;
  protocol::ThreadContext context;
};

// One program image that is being recorded.
class TracedProcess {
 public:
  // What a process says about other processes. Pids are the recorder's.
  class Relatives {
   public:
    virtual ~Relatives() = default;
    virtual void fork_begins(TracedProcess& parent, uint64_t fork_number, Inheritance inheritance) = 0;
    virtual void fork_failed(TracedProcess& parent, uint64_t fork_number) = 0;
    virtual void forked(TracedProcess& parent, uint64_t fork_number, int child) = 0;
    virtual void exec_begins(TracedProcess& sender, int pid, std::string program) = 0;
    virtual void exec_failed(int pid) = 0;
    virtual void reaped(int pid, int wait_status) = 0;
  };

  TracedProcess(Recording& recording, Relatives& relatives, int pid, Arrival arrival, trace::ProcessId parent,
                std::optional<Inheritance> inheritance);

  // For work that may outlast this. Only the recorder's thread may lock it.
  std::weak_ptr<TracedProcess> handle() const { return handle_; }

  trace::ProcessId id() const { return id_; }
  int pid() const { return pid_; }
  uint32_t serial() const { return serial_; }
  bool is_left_out() const { return is_left_out_; }
  RingMerger& rings() { return rings_; }
  const HeapTracker& heap() const { return *memory_; }
  ResidentWatch& resident() { return resident_; }

  // Records the events that the last `rings().poll()` saw, as far as their order is known.
  void apply_events();
  void drain();
  // For when no thread can add to the rings any more.
  void drain_past_gaps();

  // For a fork that ran no handlers, and so was not announced.
  Inheritance inheritance_now() const;

  const std::optional<SnapshotRequest>& request() const { return snapshot_request_; }  // until it is answered
  bool has_new_request() { return std::exchange(has_new_request_, false); }            // once for each
  void answer_request();

  // The thread that has asked for the snapshot at exit gets its answer only when it is released.
  void hold_exit() { held_ring_ = snapshot_request_.value().ring; }
  bool is_held() const { return held_ring_.has_value(); }
  void release_exit();

  bool is_calling_exec() const { return is_calling_exec_; }
  bool has_forked() const { return has_forked_; }
  std::optional<int> exit_status() const { return exit_status_; }

  // The addresses of the bytes that are zero while this thread is inside a hook.
  std::vector<uint64_t> ready_flags(uint64_t thread_pointer) const;

  // Fills in the id and the name of a thread that is known by its thread pointer.
  void identify(process::StoppedThread& thread) const;

  // What the events have reported, other than the blocks. `memory` is the process's, and the image keeps referring to
  // it.
  snapshot::StoppedProcess describe(process::Memory& memory) const;
  snapshot::StoppedProcess outline(process::Memory& memory) const;  // without what concerns objects
  bool uses_glibc_malloc() const { return modules_.uses_glibc_malloc(); }

  // About how many blocks a snapshot would have, with those that no event has reported.
  uint64_t likely_blocks(uint64_t anonymous_bytes) const;

  void sample_resident_size();
  void refresh_thread_names();
  void add_mark(std::string name);

  // The process runs on, untraced.
  void stop_tracing();

  // Records what is left, and whether anything is missing. Does not say how the process ended.
  void finish();

 private:
  struct RingOwner {
    uint64_t thread_pointer = 0;
    uint64_t ready_flag = 0;
    std::optional<trace::ThreadId> thread;
  };

  void leave_ring(const RingOwner& owner);
  void apply_own(const RingEvent& event);
  void apply_family(const RingEvent& event);
  void start_thread(const RingEvent& event);
  void report_faults();
  Inheritance inheritance_at(uint32_t sequence) const;

  Recording& recording_;
  Relatives& relatives_;
  const int pid_;
  const int own_view_of_pid_;
  const uint32_t serial_;
  const bool is_left_out_;
  const trace::ProcessId id_;
  const trace::ThreadId first_thread_;
  RingMerger rings_;
  std::unique_ptr<HeapTracker> memory_;
  LoadedModules modules_;
  mutable PublicThreadNames thread_names_;
  ResidentWatch resident_{recording_, *this};
  std::vector<RingOwner> ring_owners_;
  absl::flat_hash_map<uint64_t, trace::ThreadId> last_thread_at_;  // by thread pointer
  absl::flat_hash_map<trace::ThreadId, int> rings_of_thread_;
  std::optional<SnapshotRequest> snapshot_request_;
  std::optional<uint32_t> held_ring_;
  std::optional<int> exit_status_;
  std::string untraced_reason_;
  std::string missed_;  // becomes its fault only at the end, since a process with a fault gets no more snapshots
  std::optional<trace::Time> held_up_since_;
  uint64_t last_resident_size_ = 0;
  bool is_stopped_ = false;
  bool has_new_request_ = false, is_calling_exec_ = false, has_forked_ = false;
  const std::shared_ptr<TracedProcess> handle_{this, [](TracedProcess* /*not_owned*/) {}};
};

}  // namespace heapscope::record
