#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/file/column.h"
#include "trace/file/compression.h"
#include "trace/file/format.h"

namespace heapscope::trace {

// Every chunk has this shape: a small record that is stored as it is, and columns that are compressed one by one.
struct Chunk {
  ChunkKind kind{};
  std::string head;
  std::vector<std::string> columns;
  std::map<size_t, Packing> packings;  // of the columns for which the usual one is not the best

  template <size_t Count>
  void take_columns(Column (&sources)[Count]) {
    for (Column& source : sources) {
      columns.emplace_back(source.bytes());
      source.clear();
    }
  }

  // A column that the writer did not know is empty.
  std::string_view column(size_t index) const { return index < columns.size() ? columns[index] : std::string_view(); }

  template <size_t Count>
  void open_columns(ColumnCursor (&cursors)[Count]) const {
    for (size_t index = 0; index < Count; ++index) cursors[index] = ColumnCursor(column(index));
  }
};

// Where a chunk's payload keeps its parts. The columns are numbered in the order in which they appear.
enum PayloadField : uint32_t {
  kHeadField = 1,
  kPlainColumnField = 2,
  kCompressedColumnField = 3,
  kHeadChecksumField = 4,
  kColumnInPlanesField = 5
};

// A chunk as the file has it, but for its header.
using PackedChunk = std::pair<ChunkKind, std::string>;

// The checksum of a chunk, given that of the one before it, or 0.
uint64_t chunk_checksum(uint64_t previous, ChunkKind kind, std::string_view payload);

std::string pack_payload(const Chunk& chunk);
std::string_view head_of_payload(std::string_view payload);

// The length of a payload's head and of the head's own checksum, if it starts with both and they agree; else 0.
size_t verified_head_size(std::string_view start_of_payload);

Chunk unpack_payload(ChunkKind kind, std::string_view payload);

}  // namespace heapscope::trace
