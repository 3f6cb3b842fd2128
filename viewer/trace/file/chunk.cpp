#include "trace/file/chunk.h"

#include <xxhash.h>

#include "trace/file/record.h"

namespace heapscope::trace {
namespace {

void add_column(protozero::pbf_writer& out, const std::string& column, Packing packing) {
  constexpr size_t kShortestCompressed = 64, kShortestInPlanes = 1024;
  if (column.size() >= kShortestCompressed) {
    const bool in_planes = packing == Packing::kInPlanes && column.size() >= kShortestInPlanes;
    const std::string compressed = in_planes ? compress_in_planes(column) : compress_column(column, packing);
    if (compressed.size() < column.size())
      return out.add_string(in_planes ? kColumnInPlanesField : kCompressedColumnField, compressed);
  }
  out.add_string(kPlainColumnField, column);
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
  for (size_t index = 0; index < chunk.columns.size(); ++index)
    add_column(out, chunk.columns[index], chunk.packings.contains(index) ? chunk.packings.at(index) : Packing::kUsual);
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
    } else if (in.tag() == kColumnInPlanesField) {
      chunk.columns.push_back(expand_planes(read_bytes(in)));
    } else {
      in.skip();
    }
  }
  return chunk;
}

}  // namespace heapscope::trace
