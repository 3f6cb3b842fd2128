#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "support/scratch.h"
#include "trace/writer.h"

namespace heapscope::test {

// Makes a small trace through the real Writer. It starts with process 0 ("program", pid 100) and its thread 0.
class TraceBuilder {
 public:
  explicit TraceBuilder(uint64_t keep = 0);

  trace::ProcessId add_process(const std::string& program, trace::ProcessId parent = 0);
  trace::ThreadId add_thread(trace::ProcessId process = 0, const std::string& name = "");

  // Innermost first. A frame is "function", "function|file.c:12" or "function|file.c:12|/lib/module.so";
  // by default it is in /bin/program.
  trace::StackId stack(const std::vector<std::string>& frames);

  trace::BlockNumber allocate(trace::StackId stack, uint64_t size, trace::ThreadId thread = 0);
  void free(trace::BlockNumber block);
  uint64_t forget(trace::BlockNumber block);  // returns its size, for a free on another thread
  void tick(trace::Time time);                // the events since the last tick are spread up to `time`
  void mark(const std::string& name, trace::ProcessId process = 0);

  // Sets the snapshot's time and event index. Without `first_edge`, no node has an edge.
  void add_snapshot(trace::Snapshot snapshot);

  // Processes that still run exit with status 0. Returns the file's path, which lasts as long as the builder.
  std::string finish();

  const Scratch scratch;
  const std::string path;
  trace::Catalog catalog;
  trace::Writer writer;

 private:
  struct Allocation {
    trace::ThreadId thread;
    uint64_t size;
  };

  trace::FrameId frame(const std::string& description);
  trace::ModuleId module(const std::string& file);

  absl::flat_hash_map<trace::BlockNumber, Allocation> live_;
  absl::flat_hash_map<std::string, trace::FrameId> frames_;
  absl::flat_hash_map<std::pair<trace::StackId, trace::FrameId>, trace::StackId> stacks_;
  trace::Time now_ = 0;
};

}  // namespace heapscope::test
