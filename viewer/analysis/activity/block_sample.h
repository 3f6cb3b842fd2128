#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "analysis/calls.h"
#include "analysis/scope.h"

namespace heapscope::analysis {

// After a pass over the whole trace, knows which blocks are never freed.
class Survivors {
 public:
  void add(const Batch& batch);
  bool has(trace::BlockNumber block) const {
    const Page* page = pages_[block / kPageBlocks].get();
    return page != nullptr && page->live[block % kPageBlocks];
  }

 private:
  static constexpr size_t kPageBlocks = 4096;
  struct Page {
    std::bitset<kPageBlocks> live;
    size_t freed = 0;
  };

  std::vector<std::unique_ptr<Page>> pages_;  // null once all its blocks are freed
};

struct ListedBlock {
  uint64_t size = 0;
  trace::Time lifetime = UINT64_MAX;  // that, if it is never freed
  trace::BlockNumber number = 0;
  trace::Time born = 0;
  uint64_t freed_index = UINT64_MAX;  // of that event
  trace::StackId stack = 0;
  trace::TypeId type = 0;
  trace::ThreadId thread = 0;
};

enum class BlockFilter : uint8_t { kAll, kPersistent, kTransient, kAtPeak };

struct BlockQuery {
  Scope scope;  // its range, in which the blocks are born, must be given by event indexes
  uint64_t peak_index = 0;
  BlockFilter filter = BlockFilter::kAll;
  std::function<bool(uint64_t category)> wants;  // null for all
  size_t limit = 0;                              // for each category and fate
};

// The largest blocks of each category, and of equal ones those that live longest. Persistent blocks, others alive at
// the peak, and the rest are chosen apart, so that none crowds out another. Needs a pass over the whole trace.
class BlockSample {
 public:
  BlockSample(const Calls& calls, const Survivors& survivors, BlockQuery query);

  void add(const Batch& batch);

  // At most `limit` in all, of which the categories get equal shares.
  std::vector<ListedBlock> take(size_t limit);

 private:
  using Fates = std::array<std::vector<ListedBlock>, 3>;  // heaps, with the least on top

  void offer(const trace::Event& event, trace::Time lifetime, uint64_t freed_index);

  const Calls& calls_;
  const Survivors& survivors_;
  BlockQuery query_;
  std::vector<uint32_t> slot_of_category_;  // types, then functions
  std::vector<Fates> slots_;
  trace::BlockNumber first_block_ = 0;  // these three are the next block at the range's start, peak and end
  trace::BlockNumber peak_block_ = 0;
  trace::BlockNumber end_block_ = 0;
};

}  // namespace heapscope::analysis
