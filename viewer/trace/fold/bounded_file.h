#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "trace/file/chunk_output.h"
#include "trace/fold/trace_handle.h"

namespace heapscope::trace {

inline constexpr uint64_t kLeastKeep = 1'000'000;

// 4 GB, or half of the free space if that is less.
uint64_t default_keep(const Descriptor& file);

// A trace that takes at most `keep` bytes of disk. When it is half full, a thread folds it into a second file, which
// then takes its name in one step. The bound covers both. If it cannot be folded, it fills up and ends.
// A pipe or a device takes no disk, and has no bound.
class BoundedFile {
 public:
  BoundedFile(Descriptor file, uint64_t keep);
  ~BoundedFile();

  // Each call must end where the file is a trace whose catalog is up to date with its events. These wait only if a fold
  // has fallen behind. They throw Error with the reason if nothing more can be written.
  void append(std::span<const PackedChunk> chunks);
  bool append_snapshot(std::span<const PackedChunk> chunks, bool may_be_last);  // false if there is no room for it
  void finish(const std::string& early_reason = "");

  TraceHandle& handle() { return handle_; }

 private:
  class Fold;

  bool append_within(std::span<const PackedChunk> chunks, uint64_t limit);
  void start_fold();
  void complete_fold();

  TraceHandle handle_;
  ChunkOutput output_;
  const uint64_t keep_;
  uint64_t size_after_fold_ = 0;
  std::string why_unfoldable_;
  std::atomic<uint64_t> written_ = 0;  // for the fold's thread
  std::unique_ptr<Fold> fold_;
};

}  // namespace heapscope::trace
