#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "record/recording/workspace.h"

namespace heapscope::record {

// The threads that work beside the recorder, so that it never stops reading the rings. One worker does the jobs in
// their order. A second has to read all symbols again, so it starts only when a process would wait behind another's
// long job. For the recorder's thread.
class Workers {
 public:
  struct Job {
    std::function<void(Workspace&)> run;
    trace::ProcessId process = trace::kNoProcess;  // the jobs of one process never overtake each other
    bool is_long = false;
    bool holds_up_process = false;
    bool gives_memory_back = false;  // or a long recording would keep that of its largest snapshot
  };

  explicit Workers(const Workspace::Source& source);
  ~Workers() { stop(); }

  void submit(Job job);

  // For work that needs no Workspace and cannot wait. Returns false if the last such work has not ended.
  bool start_aside(std::function<void()> work);

  size_t jobs_holding_up_processes() const;
  bool is_idle() const;

  // Drops the jobs that wait, and ends the others at their next call of the recorder.
  void stop();

 private:
  struct Worker {
    std::optional<Job> job;  // that it is doing
    std::thread thread;
  };

  void work(size_t index);
  std::deque<Job>::iterator next_job_locked(size_t index);
  void start_second_if_needed_locked();

  const Workspace::Source source_;
  std::future<void> aside_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  bool is_stopping_ = false;
  std::array<Worker, 2> workers_;
};

}  // namespace heapscope::record
