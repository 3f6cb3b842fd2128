#include "trace/codec/stack_codec.h"

#include "support/large_vectors.h"

namespace heapscope::trace {
namespace {

// A walk through the tree. It starts at the newest node, and recursion makes its steps repeat where ids would not:
//   0                     go to the node that is kJumpDistance before the newest
//   1 to kFirstPush - 1   go up by that many callers
//   kFirstPush + frame    add a node below this one, and go there
enum StackColumn { kWalk, kJumpDistance, kStackColumns };
constexpr uint64_t kFirstPush = 64;

// How many callers up from `from` the node `to` is, or 0 if these nodes do not lead there in one step of the walk.
uint64_t callers_between(StackId from, StackId to, StackId first, std::span<const StackNode> nodes) {
  uint64_t count = 0;
  for (; from > to && from >= first && count < kFirstPush - 1; ++count) from = nodes[from - first].caller;
  return from == to ? count : 0;
}

}  // namespace

Chunk encode_stacks(StackId first, std::span<const StackNode> nodes) {
  Column columns[kStackColumns];
  StackId newest = first - 1;
  for (const StackNode& node : nodes) {
    if (node.caller != newest) {
      const uint64_t callers = callers_between(newest, node.caller, first, nodes);
      columns[kWalk].put(callers);
      if (callers == 0) columns[kJumpDistance].put(newest - node.caller);
    }
    columns[kWalk].put(kFirstPush + node.frame);
    ++newest;
  }
  Chunk chunk{.kind = ChunkKind::kStacks,
              .packings = {{kWalk, Packing::kThorough}, {kJumpDistance, Packing::kInPlanes}}};
  chunk.take_columns(columns);
  return chunk;
}

void decode_stacks(const Chunk& chunk, Catalog& catalog) {
  ColumnCursor columns[kStackColumns];
  chunk.open_columns(columns);
  std::vector<StackNode>& stacks = catalog.stacks;
  make_room(stacks, chunk.column(kWalk).size());
  auto newest = static_cast<StackId>(stacks.size() - 1);
  const size_t frames = catalog.frames.size();
  ColumnCursor walk = columns[kWalk];
  for (StackId at = newest; !walk.empty();) {
    uint64_t step = walk.get();
    if (step >= kFirstPush) {
      require(step - kFirstPush < frames, "an unknown frame");
      stacks.push_back({at, static_cast<FrameId>(step - kFirstPush)});
      at = ++newest;
    } else if (step == 0) {
      at = newest - columns[kJumpDistance].get_below(stacks.size(), "a stack before its caller");
    } else {
      while (step-- > 0) at = stacks[at].caller;
    }
  }
}

}  // namespace heapscope::trace
