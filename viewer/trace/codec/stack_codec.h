#pragma once

#include <span>

#include "trace/file/chunk.h"
#include "trace/model/catalog.h"

namespace heapscope::trace {

// `first` is the id of the first of the nodes.
Chunk encode_stacks(StackId first, std::span<const StackNode> nodes);
void decode_stacks(const Chunk& chunk, Catalog& catalog);

}  // namespace heapscope::trace
