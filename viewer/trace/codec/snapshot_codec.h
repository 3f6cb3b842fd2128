#pragma once

#include <cstdint>
#include <functional>

#include "trace/file/chunk.h"
#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

namespace heapscope::trace {

// A snapshot as the file has it: the parts, each of a bounded size, and then the kSnapshot chunk that makes them one.
struct PackedSnapshot {
  SnapshotInfo info;
  std::vector<PackedChunk> payloads;
};
PackedSnapshot pack_snapshot(const Snapshot& snapshot);

// Takes the chunks of one snapshot: first its kSnapshot chunk, then its parts in order.
class SnapshotDecoder {
 public:
  // `stored_bytes` is the size of the parts in the file, which bounds what they can hold.
  SnapshotDecoder(const Catalog& catalog, uint64_t stored_bytes) : catalog_(catalog), stored_bytes_(stored_bytes) {}

  void add(const Chunk& chunk);
  Snapshot finish();

 private:
  void add_head(const Chunk& chunk);
  void add_blocks(const Chunk& chunk);
  void add_counts(const Chunk& chunk);
  void add_edges(const Chunk& chunk);

  const Catalog& catalog_;
  uint64_t stored_bytes_;
  uint64_t block_count_ = 0;
  Snapshot snapshot_;
};

// The blocks of a kSnapshotBlocks chunk that have a type, without decoding the rest.
void for_each_typed_block(const Chunk& chunk, const std::function<void(BlockNumber, uint64_t type)>& visit);
uint64_t bytes_of_blocks(const Chunk& chunk);  // likewise

}  // namespace heapscope::trace
