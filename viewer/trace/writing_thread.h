#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <variant>

#include "trace/codec/snapshot_codec.h"
#include "trace/fold/bounded_file.h"

namespace heapscope::trace {

struct EndOfTrace {};
using WriteJob = std::variant<std::vector<Chunk>, PackedSnapshot, EndOfTrace>;

// Compresses and writes. After its first failure it discards every job.
class WritingThread {
 public:
  WritingThread(Descriptor file, uint64_t keep);
  ~WritingThread();  // after all jobs

  // Waits while too much is queued, which bounds the memory.
  void submit(WriteJob job);
  void wait_until_written();
  std::string failure() const;
  std::vector<SnapshotInfo> take_refused_snapshots();  // for which the trace had no room

  TraceHandle& handle() { return file_.handle(); }

 private:
  void run();
  void write(const WriteJob& job);

  BoundedFile file_;  // only the thread writes to it

  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable submitted_;
  std::condition_variable completed_;
  std::deque<WriteJob> jobs_;  // the first stays here while the thread works on it
  size_t queued_bytes_ = 0;
  std::string failure_;
  std::vector<SnapshotInfo> refused_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace heapscope::trace
