#include "trace/file/chunk.h"

#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "support/error.h"
#include "trace/file/record.h"

namespace heapscope::trace {
namespace {

constexpr int kCompressionLevel = 3;
constexpr size_t kShortestCompressed = 64;

std::string compress_column(std::string_view column) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string stored(ZSTD_compressBound(column.size()), '\0');
  const size_t size =
      ZSTD_compressCCtx(context.get(), stored.data(), stored.size(), column.data(), column.size(), kCompressionLevel);
  if (ZSTD_isError(size)) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  stored.resize(size);
  stored.resize(std::max(size, column.size() / kMostExpansion + 1));
  return stored;
}

std::string expand_column(std::string_view stored) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const size_t frame_size = ZSTD_findFrameCompressedSize(stored.data(), stored.size());
  require(!ZSTD_isError(frame_size), "a column that does not expand");
  const uint64_t declared = ZSTD_getFrameContentSize(stored.data(), frame_size);
  require(declared <= stored.size() * kMostExpansion, "a column with an impossible size");
  std::string column(declared, '\0');
  require(ZSTD_decompressDCtx(context.get(), column.data(), column.size(), stored.data(), frame_size) == declared,
          "a column that does not expand");
  return column;
}

}  // namespace

uint64_t chunk_checksum(uint64_t previous, ChunkKind kind, std::string_view payload) {
  return XXH3_64bits_withSeed(payload.data(), payload.size(), previous + static_cast<uint32_t>(kind));
}

std::string pack_payload(const Chunk& chunk) {
  std::string payload;
  protozero::pbf_writer out(payload);
  out.add_string(kHeadField, chunk.head);
  if (chunk.kind == ChunkKind::kEvents)
    out.add_fixed64(kHeadChecksumField, XXH3_64bits(chunk.head.data(), chunk.head.size()));
  for (const std::string& column : chunk.columns) {
    const std::string compressed = column.size() < kShortestCompressed ? column : compress_column(column);
    const bool gains = compressed.size() < column.size();
    out.add_string(gains ? kCompressedColumnField : kPlainColumnField, gains ? compressed : column);
  }
  return payload;
}

std::string_view head_of_payload(std::string_view payload) {
  protozero::pbf_reader in(payload.data(), payload.size());
  require(in.next(kHeadField), "a chunk without a head");
  return read_bytes(in);
}

size_t verified_head_size(std::string_view start_of_payload) try {
  protozero::pbf_reader in(start_of_payload.data(), start_of_payload.size());
  if (!in.next() || in.tag_and_type() != tag_and_type(kHeadField, protozero::pbf_wire_type::length_delimited)) return 0;
  const protozero::data_view head = in.get_view();
  if (!in.next() || in.tag_and_type() != tag_and_type(kHeadChecksumField, protozero::pbf_wire_type::fixed64)) return 0;
  return in.get_fixed64() == XXH3_64bits(head.data(), head.size()) ? start_of_payload.size() - in.length() : 0;
} catch (const protozero::exception&) {
  return 0;
}

Chunk unpack_payload(ChunkKind kind, std::string_view payload) {
  Chunk chunk{kind, std::string(head_of_payload(payload))};
  for (protozero::pbf_reader in(payload.data(), payload.size()); in.next();) {
    if (in.tag() == kPlainColumnField) {
      chunk.columns.emplace_back(read_bytes(in));
    } else if (in.tag() == kCompressedColumnField) {
      chunk.columns.push_back(expand_column(read_bytes(in)));
    } else {
      in.skip();
    }
  }
  return chunk;
}

}  // namespace heapscope::trace
