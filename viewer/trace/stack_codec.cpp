#include "trace/stack_codec.h"

namespace heapscope::trace {
namespace {

enum StackColumn { kCallerDistance, kStackFrame, kStackColumns };

}  // namespace

Chunk encode_stacks(StackId first, std::span<const StackNode> nodes) {
  Column columns[kStackColumns];
  for (const StackNode& node : nodes) {
    columns[kCallerDistance].put(first++ - 1 - node.caller);
    columns[kStackFrame].put(node.frame);
  }
  Chunk chunk{ChunkKind::kStacks};
  chunk.take_columns(columns);
  return chunk;
}

void decode_stacks(const Chunk& chunk, Catalog& catalog) {
  ColumnCursor columns[kStackColumns];
  chunk.open_columns(columns);
  while (!columns[kStackFrame].empty()) {
    const auto id = static_cast<StackId>(catalog.stacks.size());
    const StackId caller = id - 1 - columns[kCallerDistance].get_below(id, "a stack before its caller");
    catalog.stacks.push_back({caller, columns[kStackFrame].get_below(catalog.frames.size(), "an unknown frame")});
  }
}

}  // namespace heapscope::trace
