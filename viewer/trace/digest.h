#pragma once

#include <optional>

#include "trace/file/chunk_input.h"
#include "trace/file/chunk_output.h"
#include "trace/reader.h"

namespace heapscope::trace {

// A folded copy, in memory, of a trace that grows. It answers questions about the whole run at the cost of the live
// blocks and the newest events, so following a long trace does not read all of it again. Its ids are those of the
// trace.
class Digest {
 public:
  // It folds whenever it has more events than this.
  explicit Digest(uint64_t most_events) : most_events_(most_events) {}

  // The result lasts until the next call.
  const Reader& catch_up_with(const Reader& trace);

 private:
  void replace_by_digest_of(const Reader& trace);

  uint64_t most_events_;
  std::optional<ChunkOutput> copy_;
  std::optional<Reader> reader_;
  ChunkPlace copied_;                 // the last chunk of the trace that the copy stands for
  uint64_t checkpoint_checksum_ = 0;  // of the trace, which is another file after each fold of its own
};

}  // namespace heapscope::trace
