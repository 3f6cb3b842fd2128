#include "readers/native/unowned_blocks.h"

#include <vector>

namespace heapscope::readers::native {

void adopt_unowned_blocks(Walk& walk) {
  Heap& heap = walk.heap();
  // A stack makes blocks of one kind, so testing one block rules out the rest, whose memory then need not be fetched.
  std::vector<bool> is_ruled_out(heap.catalog().stacks.size());
  for (NodeId node = 0; node < heap.blocks().size(); ++node) {
    const trace::Block& block = walk.block(node);
    if (heap.is_claimed(node) || (block.stack < is_ruled_out.size() && is_ruled_out[block.stack])) continue;
    const StackType& allocated = walk.stack_type(node);
    if (allocated.kind == StackType::Kind::kArray && allocated.type)
      walk.control_blocks().find_after_elements(block, allocated.type->size);
    if (!heap.is_claimed(node)) walk.adopt(walk.code_types().coroutine_frame(node), Trust::kLikely);
    if (!heap.is_claimed(node) && block.stack != 0 && block.stack < is_ruled_out.size())
      is_ruled_out[block.stack] = true;
  }
  walk.run(Trust::kLikely);
}

}  // namespace heapscope::readers::native
