#include "trace/codec/block_types.h"

#include <algorithm>
#include <utility>

namespace heapscope::trace {
namespace {

enum LateNameColumn { kLateBlock, kLateType, kLateNameColumns };

}  // namespace

Chunk encode_late_names(std::span<const BlockName> names) {
  Column columns[kLateNameColumns];
  BlockNumber last = 0;
  for (const BlockName& name : names) {
    columns[kLateBlock].put_delta(name.block, last);
    columns[kLateType].put(name.type);
  }
  Chunk chunk{ChunkKind::kLateNames};
  chunk.take_columns(columns);
  return chunk;
}

void for_each_late_name(const Chunk& chunk, const std::function<void(BlockNumber, uint64_t)>& visit) {
  ColumnCursor columns[kLateNameColumns];
  chunk.open_columns(columns);
  for (BlockNumber block = 0; !columns[kLateBlock].empty();) {
    columns[kLateBlock].get_delta(block);
    visit(block, columns[kLateType].get());
  }
}

void BlockTypes::add(BlockNumber block, TypeId type) {
  if (type == 0) return;
  Page& page = pages_[block / kPageBlocks];
  page.entries.push_back({static_cast<uint32_t>(block % kPageBlocks), type});
  if (page.entries.size() > 2 * page.distinct + 64) remove_repeats(page);
}

// Every snapshot names a long-lived block again, and memory should not grow with their number.
void BlockTypes::remove_repeats(Page& page) {
  for (const Entry& entry : page.entries) types_[entry.position] = entry.type;
  page.distinct = 0;
  for (const Entry entry : page.entries) {
    if (const TypeId type = std::exchange(types_[entry.position], 0)) {
      page.entries[page.distinct++] = {entry.position, type};
    }
  }
  page.entries.resize(page.distinct);
}

[[gnu::noinline]] void BlockTypes::Cursor::open(uint64_t page) {
  open_page_ = page;
  types_.assign(kPageBlocks, 0);
  if (const auto found = table_->pages_.find(page); found != table_->pages_.end()) {
    for (const Entry& entry : found->second.entries) types_[entry.position] = entry.type;
  }
}

}  // namespace heapscope::trace
