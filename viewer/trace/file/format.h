#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

// What the writing and the reading side agree on. docs/trace-format.md describes the whole format.
namespace heapscope::trace {

inline constexpr std::string_view kMagic = "\x89heapscope\r\n";
inline constexpr uint32_t kFormatVersion = 2;
inline constexpr uint32_t kOldestFormatVersion = 1;

// A reader passes over kinds that it does not know.
enum class ChunkKind : uint32_t {
  kCatalog = 1,
  kStacks = 2,
  kEvents = 3,
  kLateNames = 4,
  kSnapshotBlocks = 5,
  kSnapshotCounts = 6,
  kSnapshotEdges = 7,
  kSnapshot = 8,  // follows its parts
  kEnd = 9,
  kFoldedCells = 10,
  kFoldedBlocks = 11,
  kCheckpoint = 12,  // follows its parts, the two kinds above
};

constexpr bool is_snapshot_part(ChunkKind kind) {
  return kind >= ChunkKind::kSnapshotBlocks && kind <= ChunkKind::kSnapshotEdges;
}
constexpr bool is_part(ChunkKind kind) {
  return is_snapshot_part(kind) || kind == ChunkKind::kFoldedCells || kind == ChunkKind::kFoldedBlocks;
}

struct FileHeader {
  char magic[kMagic.size()];
  uint32_t version;
};

struct ChunkHeader {
  ChunkKind kind;
  uint32_t payload_size;
  uint64_t checksum;  // covers the earlier chunks too, so that none can be dropped, repeated or moved
};
static_assert(sizeof(FileHeader) == 16 && sizeof(ChunkHeader) == 16);

// A column is at most this many times its stored size, which ties a reader's memory to the size of the file.
inline constexpr size_t kMostExpansion = 1024;

// A chunk whose checksum is right but whose contents make no sense. The Reader adds the file and offset.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void reject(const char* complaint) { throw Malformed(complaint); }

inline void require(bool holds, const char* complaint) {
  if (!holds) reject(complaint);
}

}  // namespace heapscope::trace
