#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "record/core/memory_watch.h"
#include "record/inspect/image_source.h"
#include "record/inspect/mapped_modules.h"

namespace heapscope::record {

// Without an interval or a threshold, there is a single snapshot.
struct Schedule {
  std::optional<std::chrono::nanoseconds> interval;
  // Without one, it goes on until the user or the process ends it, or no further snapshot can become due.
  std::optional<std::chrono::nanoseconds> duration;
  Thresholds thresholds;
};

// The images of a process that goes on running. It is stopped for a frozen copy, or while it is read if a copy could
// harm it. Nothing is loaded into it.
class RunningProcess : public ImageSource {
 public:
  // `sleep` takes at most that long, and returns false once the user has had enough.
  RunningProcess(int pid, const Schedule& schedule, bool keeps_arguments,
                 std::function<bool(std::chrono::milliseconds)> sleep);

  trace::Process identity() override;
  bool capture_next(Recording& recording, Capture& capture) override;
  bool tend(Capture& capture, bool has_read_memory) override;
  void note_end(Recording& recording) override;

  // Only the one who stopped a thread in a blocked write can have that write go on, and it may block for long. So this
  // lets the process go and returns false, or returns true if `await_transfers` has to follow.
  bool let_go();
  void await_transfers();

 private:
  std::optional<MemoryWatch::DueSnapshot> await_turn(Recording& recording);
  void start_watching(Recording& recording);
  void stop_and_capture(Recording& recording, Capture& capture, bool may_copy);
  void name_parts(Recording& recording, Capture& capture);
  void poll_threads();

  const int pid_;
  const Schedule schedule_;
  const bool keeps_arguments_;
  const std::function<bool(std::chrono::milliseconds)> sleep_;
  std::optional<process::StoppedThreads> threads_;  // until it is let go
  std::optional<MemoryWatch> watch_;
  std::deque<MemoryWatch::DueSnapshot> due_;
  size_t captures_ = 0, timed_captures_ = 0;
  trace::Time next_timed_ = 0;
  bool holds_process_ = false;
  std::unique_ptr<process::FrozenCopy> dead_copy_;  // killed, and not yet reaped
};

}  // namespace heapscope::record
