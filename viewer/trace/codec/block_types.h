#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "trace/file/chunk.h"
#include "trace/model/ids.h"

namespace heapscope::trace {

struct BlockName {
  BlockNumber block = 0;
  TypeId type = 0;
};

// Names that came after their block's allocation had been encoded.
Chunk encode_late_names(std::span<const BlockName> names);
void for_each_late_name(const Chunk& chunk, const std::function<void(BlockNumber, uint64_t type)>& visit);

// Types of some blocks, given in any order. The last type given for a block holds.
class BlockTypes {
 public:
  void add(BlockNumber block, TypeId type);

  // Quick for blocks in rising order.
  class Cursor {
   public:
    explicit Cursor(const BlockTypes& table) : table_(&table) {}

    TypeId of(BlockNumber block) {
      if (block / kPageBlocks != open_page_) [[unlikely]]
        open(block / kPageBlocks);
      return types_[block % kPageBlocks];
    }

   private:
    void open(uint64_t page);

    const BlockTypes* table_;
    uint64_t open_page_ = UINT64_MAX;
    std::vector<TypeId> types_;  // of the open page
  };

 private:
  static constexpr uint64_t kPageBlocks = 1 << 12;

  struct Entry {
    uint32_t position;
    TypeId type;
  };
  struct Page {
    std::vector<Entry> entries;
    size_t distinct = 0;  // when repeats were last removed
  };

  void remove_repeats(Page& page);

  absl::flat_hash_map<uint64_t, Page> pages_;
  std::vector<TypeId> types_ = std::vector<TypeId>(kPageBlocks);  // all 0, but within `remove_repeats`
};

}  // namespace heapscope::trace
