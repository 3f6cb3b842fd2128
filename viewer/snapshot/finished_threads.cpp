#include "snapshot/finished_threads.h"

#include <algorithm>

namespace heapscope::snapshot {
namespace {

const trace::Block* block_around(const std::vector<trace::Block>& blocks, uint64_t address) {
  const auto after = std::partition_point(blocks.begin(), blocks.end(),
                                          [&](const trace::Block& block) { return block.address <= address; });
  return after != blocks.begin() && address - after[-1].address < after[-1].size ? &after[-1] : nullptr;
}

}  // namespace

void add_stacks_of_finished_threads(StoppedProcess& process, const AddressSpace& space, trace::Catalog& catalog) {
  std::vector<trace::Block> stacks;
  for (const platform::glibc::Thread& thread : space.thread_lists.threads) {
    if (thread.state != platform::glibc::Thread::State::kJoinable || thread.has_supplied_stack) continue;
    const trace::Block* table = block_around(process.blocks, thread.storage_table);
    if (table == nullptr || thread.stack.size() == 0) continue;
    trace::Block& stack = stacks.emplace_back(*table);
    stack.address = thread.stack.begin;
    stack.size = thread.stack.size();
    stack.slack = 0;
    stack.type = catalog.intern_type("C", "unjoined thread");
    stack.flags |= trace::kThreadStack;
  }
  insert_blocks(process, std::move(stacks));
}

}  // namespace heapscope::snapshot
