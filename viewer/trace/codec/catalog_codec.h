#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "trace/codec/renumbering.h"
#include "trace/file/chunk.h"
#include "trace/model/catalog.h"

namespace heapscope::trace {

// Follows a catalog as it grows. The stack tree has a codec of its own.
class CatalogEncoder {
 public:
  // What is new or edited since the last call, if anything is. Takes the marks, the edges of tests and the resident
  // samples and accounts out of the catalog.
  std::optional<Chunk> encode_changes(Catalog& catalog);

 private:
  void encode_strings(const Catalog& catalog, Chunk& chunk);
  void encode_frames(const Catalog& catalog, std::vector<FrameId> edited, Chunk& chunk);
  std::string encode_records(Catalog& catalog, Catalog::Edits edits);

  // How many entries of each table the reader has.
  size_t strings_ = 1;
  size_t modules_ = 1;
  size_t frames_ = 1;
  size_t types_ = 1;
  size_t processes_ = 0;
  size_t threads_ = 0;
  size_t stack_types_ = 0;
  size_t allocator_calls_ = 0;
  size_t block_sizes_ = 0;
  std::string settings_;
};

// Applies one chunk, and checks every id in it but the stacks of `stack_types` and `accounts`, which may follow.
void decode_catalog(const Chunk& chunk, Catalog& catalog, const Renumbering& renumbering = {});

}  // namespace heapscope::trace
