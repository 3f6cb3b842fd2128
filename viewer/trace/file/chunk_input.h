#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "support/descriptor.h"
#include "trace/file/chunk.h"

namespace heapscope::trace {

// All that it takes to read a chunk again, and to notice if the file has changed since.
struct ChunkPlace {
  uint64_t offset = 0;
  ChunkHeader header{};
  uint64_t previous_checksum = 0;
};

// Reads the chunks of a trace. No byte is handed out before its checksum is verified.
// A visitor's Malformed becomes an Error with the file and offset. Any number of threads may read at once.
class ChunkInput {
 public:
  struct Stop {
    std::string reason;             // what is wrong and where; empty for a whole trace
    bool is_still_written = false;  // nothing is wrong, but that its recorder has not finished
  };

  explicit ChunkInput(std::string path);  // throws Error for what is no trace of a known version

  const std::string& path() const { return path_; }
  uint32_t version() const { return version_; }

  // Visits every chunk up to the first damage.
  Stop scan(const std::function<void(const ChunkPlace& place, std::string_view payload)>& visit) const;

  void read(const ChunkPlace& place, const std::function<void(const Chunk& chunk)>& visit) const;

  // Holds the chunk responsible if `work` throws Malformed.
  void blame(const ChunkPlace& place, const std::function<void()>& work) const;

 private:
  bool read_at(uint64_t offset, void* buffer, size_t size) const;
  bool read_payload(const ChunkPlace& place, std::string& payload) const;

  std::string path_;
  Descriptor file_;
  bool has_recorder_ = false;
  uint64_t size_ = 0;
  uint32_t version_ = 0;
};

}  // namespace heapscope::trace
