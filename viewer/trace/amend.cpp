#include "trace/amend.h"

#include "trace/codec/catalog_codec.h"
#include "trace/codec/checkpoint_codec.h"
#include "trace/file/chunk_input.h"
#include "trace/file/chunk_output.h"

namespace heapscope::trace {

void amend_catalog(const std::string& path, Descriptor output, const std::function<void(Catalog&)>& edit) {
  const ChunkInput input(path);
  ChunkOutput copy(std::move(output), input.version());  // its chunks stay as they are
  Catalog catalog;
  Renumbering renumbering;
  const ChunkInput::Stop stop = input.scan([&](const ChunkPlace& place, std::string_view payload) {
    const ChunkKind kind = place.header.kind;
    if (kind == ChunkKind::kCatalog) decode_catalog(unpack_payload(kind, payload), catalog, renumbering);
    if (kind == ChunkKind::kCheckpoint)
      renumbering = decode_checkpoint_head(head_of_payload(payload), catalog).renumbering();
    if (kind != ChunkKind::kEnd) copy.append_payload(kind, payload);
  });

  CatalogEncoder encoder;
  encoder.encode_changes(catalog);  // the copy has all this already
  edit(catalog);
  if (const std::optional<Chunk> changes = encoder.encode_changes(catalog)) copy.append(*changes);
  if (stop.reason.empty()) copy.append({ChunkKind::kEnd});
}

}  // namespace heapscope::trace
