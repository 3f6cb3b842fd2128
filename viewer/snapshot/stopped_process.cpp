#include "snapshot/stopped_process.h"

#include <algorithm>

namespace heapscope::snapshot {

// Merges from the back, so that each block moves once.
void insert_blocks(StoppedProcess& process, std::vector<trace::Block> added) {
  if (!std::ranges::is_sorted(added, {}, &trace::Block::address)) std::ranges::sort(added, {}, &trace::Block::address);
  std::vector<trace::Block>& blocks = process.blocks;
  std::vector<uint32_t>& tags = process.tag_of_block;
  size_t unmoved = blocks.size();
  blocks.resize(blocks.size() + added.size());
  if (!tags.empty()) tags.resize(blocks.size());
  for (size_t place = blocks.size(); !added.empty();) {
    --place;
    const bool is_added = unmoved == 0 || blocks[unmoved - 1].address < added.back().address;
    blocks[place] = is_added ? added.back() : blocks[--unmoved];
    if (!tags.empty()) tags[place] = is_added ? 0 : tags[unmoved];
    if (is_added) added.pop_back();
  }
}

}  // namespace heapscope::snapshot
