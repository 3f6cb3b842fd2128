#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <variant>

#include "trace/codec/snapshot_codec.h"
#include "trace/file/chunk_output.h"

namespace heapscope::trace {

using WriteJob = std::variant<Chunk, PackedSnapshot>;

// Compresses and writes. After its first failure it discards every job.
class WritingThread {
 public:
  explicit WritingThread(Descriptor file);
  ~WritingThread();  // after all jobs

  // Waits while too much is queued, which bounds the memory.
  void submit(WriteJob job);
  void wait_until_written();
  std::string failure() const;

 private:
  void run();
  void write(const WriteJob& job);

  ChunkOutput output_;  // only the thread uses it

  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable submitted_;
  std::condition_variable completed_;
  std::deque<WriteJob> jobs_;  // the first stays here while the thread works on it
  size_t queued_bytes_ = 0;
  std::string failure_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace heapscope::trace
