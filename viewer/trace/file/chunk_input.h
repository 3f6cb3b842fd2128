#pragma once

#include <cstdint>
#include <functional>
#include <span>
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

  uint64_t stored_size() const { return sizeof header + header.payload_size; }
  uint64_t end() const { return offset + stored_size(); }
};

// Reads the chunks of a trace. No byte is handed out before its checksum is verified.
// A visitor's Malformed becomes an Error with the file and offset. Any number of threads may read at once.
class ChunkInput {
 public:
  struct Stop {
    std::string reason;             // what is wrong and where; empty for a whole trace
    bool is_still_written = false;  // nothing is wrong, but that its recorder has not finished
  };

  explicit ChunkInput(std::string path);  // throws Error unless it is a trace of a known version

  // For the recorder, which reads the first `size` bytes of its own trace and waits for no lock.
  ChunkInput(std::string path, Descriptor file, uint64_t size);

  const std::string& path() const { return path_; }
  uint32_t version() const { return version_; }

  using Visitor = std::function<void(const ChunkPlace& place, std::string_view payload)>;

  // Visits every chunk up to the first damage.
  Stop scan(const Visitor& visit) const { return scan(visit, kFirstPlace, size_, 0); }

  // The same, but the bulk of a long trace is left for `read` to verify. Far from the end of the file, it gives only
  // the head of an events chunk, and nothing of the parts of a snapshot or a checkpoint.
  Stop skim(const Visitor& visit) const;

  // Visits the chunks that follow `last` up to the offset `end`, in a file that has grown. Returns the last of them.
  ChunkPlace scan_after(ChunkPlace last, uint64_t end, const Visitor& visit) const;

  // Whether the path still names this file. If so, `scan_new` visits what follows `last` by now.
  bool look_again();
  Stop scan_new(const ChunkPlace& last, const Visitor& visit) const { return scan(visit, after(last), size_, 0); }

  std::string payload(const ChunkPlace& place) const;
  void read(const ChunkPlace& place, const std::function<void(const Chunk& chunk)>& visit) const;

  // Reads chunk after chunk, up to one that `is_last`, while `visit` returns true. Another thread unpacks the next one
  // meanwhile.
  void read_ahead(std::span<const ChunkPlace> places, const std::function<bool(const Chunk&)>& is_last,
                  const std::function<bool(const Chunk& chunk)>& visit) const;

  // Holds the chunk responsible if `work` throws Malformed.
  void blame(const ChunkPlace& place, const std::function<void()>& work) const;

 private:
  static constexpr ChunkPlace kFirstPlace{.offset = sizeof(FileHeader)};

  static ChunkPlace after(const ChunkPlace& last) { return {last.end(), {}, last.header.checksum}; }
  void read_file_header();
  Chunk unpack(const ChunkPlace& place) const;
  Stop scan(const Visitor& visit, ChunkPlace place, uint64_t end, uint64_t skimmed_end) const;
  bool skim_payload(const ChunkPlace& place, std::string& payload) const;
  bool read_at(uint64_t offset, void* buffer, size_t size) const;
  bool read_payload(const ChunkPlace& place, std::string& payload) const;

  std::string path_;
  Descriptor file_;
  bool has_recorder_ = false;
  uint64_t size_ = 0;
  uint32_t version_ = 0;
};

}  // namespace heapscope::trace
