#include "trace/amend.h"

#include "trace/codec/catalog_codec.h"
#include "trace/file/chunk_input.h"
#include "trace/file/chunk_output.h"

namespace heapscope::trace {

void amend_catalog(const std::string& path, Descriptor output, const std::function<void(Catalog&)>& edit) {
  ChunkOutput copy(std::move(output));
  Catalog catalog;
  const std::string damage = ChunkInput(path).scan([&](const ChunkPlace& place, std::string_view payload) {
    const ChunkKind kind = place.header.kind;
    if (kind == ChunkKind::kCatalog) decode_catalog(unpack_payload(kind, payload), catalog);
    if (kind != ChunkKind::kEnd) copy.append_payload(kind, payload);
  });

  CatalogEncoder encoder;
  encoder.encode_changes(catalog);  // the copy has all this already
  edit(catalog);
  if (const std::optional<Chunk> changes = encoder.encode_changes(catalog)) copy.append(*changes);
  if (damage.empty()) copy.append({ChunkKind::kEnd});
}

}  // namespace heapscope::trace
