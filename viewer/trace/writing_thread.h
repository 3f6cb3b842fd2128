#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "trace/block_types.h"
#include "trace/catalog.h"
#include "trace/chunk_output.h"
#include "trace/event_encoder.h"
#include "trace/snapshot.h"
#include "trace/tally.h"

namespace heapscope::trace {

inline constexpr size_t kBatchEvents = 1 << 14;

// Everything that one Writer hands to its thread at a time. It refers to nothing that the Writer goes on to change.
struct WriteJob {
  std::unique_ptr<RawEvent[]> events;  // room for kBatchEvents
  size_t event_count = 0;
  BlockNumber first_block = 0;
  BlockNumber end_block = 0;
  std::vector<BlockName> names;
  std::vector<ProcessId> new_threads;

  // With any ticks, the events so far become a chunk, after the catalog and the stacks and before the snapshot.
  std::vector<Tick> ticks;
  std::optional<Chunk> catalog;
  std::vector<StackNode> stacks;
  std::optional<Snapshot> snapshot;
  bool ends_trace = false;
};

// Encodes, compresses and writes. After its first failure it discards every job.
class WritingThread {
 public:
  explicit WritingThread(Descriptor file);
  ~WritingThread();  // after all jobs

  // Waits while too much is queued, which bounds the memory.
  void submit(WriteJob job);
  std::unique_ptr<RawEvent[]> spare_buffer();
  void wait_until_written();
  std::string failure() const;

 private:
  void run();
  void encode_events(const WriteJob& job);
  void write_chunks(const WriteJob& job);

  // Only the thread uses these.
  ChunkOutput output_;
  EventEncoder encoder_;
  Tally tally_;
  std::vector<TypeId> types_;
  std::vector<BlockName> late_names_;
  StackId stacks_written_ = 1;

  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable submitted_;
  std::condition_variable completed_;
  std::deque<WriteJob> jobs_;  // the first stays here while the thread works on it
  size_t queued_bytes_ = 0;
  std::vector<std::unique_ptr<RawEvent[]>> spare_buffers_;
  std::string failure_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace heapscope::trace
