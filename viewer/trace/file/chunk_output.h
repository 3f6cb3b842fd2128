#pragma once

#include <cstdint>
#include <string_view>

#include "support/descriptor.h"
#include "trace/file/chunk.h"

namespace heapscope::trace {

// Writes the file's header and then chunks, strictly in sequence. Throws Error with the system's reason.
class ChunkOutput {
 public:
  explicit ChunkOutput(Descriptor file, uint32_t version = kFormatVersion)
      : file_(std::move(file)), version_(version) {}

  void append(const Chunk& chunk) { append_payload(chunk.kind, pack_payload(chunk)); }
  void append_payload(ChunkKind kind, std::string_view payload);

  const Descriptor& file() const { return file_; }
  uint64_t size() const { return size_; }

 private:
  Descriptor file_;
  uint32_t version_;
  uint64_t size_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace heapscope::trace
