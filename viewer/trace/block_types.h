#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "trace/chunk.h"
#include "trace/ids.h"

namespace heapscope::trace {

struct BlockName {
  BlockNumber block = 0;
  TypeId type = 0;
};

// Names that came after their block's allocation had been encoded.
Chunk encode_late_names(std::span<const BlockName> names);
void for_each_late_name(const Chunk& chunk, const std::function<void(BlockNumber, uint64_t type)>& visit);

// Types of some blocks: given in any order, and then asked for in rising order. The last type given for a block holds.
class BlockTypes {
 public:
  void add(BlockNumber block, TypeId type);

  TypeId of(BlockNumber block) {
    if (block / kPageBlocks != open_page_) [[unlikely]]
      open(block / kPageBlocks);
    return types_[block % kPageBlocks];
  }

 private:
  static constexpr uint64_t kPageBlocks = 1 << 14;

  struct Entry {
    uint32_t position;
    TypeId type;
  };
  struct Page {
    std::vector<Entry> entries;
    size_t distinct = 0;  // when repeats were last removed
  };

  void open(uint64_t page);
  void remove_repeats(Page& page);

  absl::flat_hash_map<uint64_t, Page> pages_;
  std::vector<TypeId> types_ = std::vector<TypeId>(kPageBlocks);  // of the open page; all 0 before the first
  uint64_t open_page_ = UINT64_MAX;
};

}  // namespace heapscope::trace
