#include "analysis/activity/block_sample.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/allocations.h"

namespace heapscope::analysis {
namespace {

constexpr uint32_t kNoSlotYet = UINT32_MAX;
constexpr uint32_t kUnwanted = UINT32_MAX - 1;

bool is_listed_before(const ListedBlock& a, const ListedBlock& b) {
  return std::tie(b.size, b.lifetime, a.number) < std::tie(a.size, a.lifetime, b.number);
}

}  // namespace

void Survivors::add(const Batch& batch) {
  for (const trace::Event& event : batch.events) {
    if (event.kind == trace::EventKind::kAllocate) {
      if (event.block % kPageBlocks == 0) pages_.push_back(std::make_unique<Page>(Page{~std::bitset<kPageBlocks>()}));
    } else if (event.kind == trace::EventKind::kFree) {
      std::unique_ptr<Page>& page = pages_[event.block / kPageBlocks];
      page->live[event.block % kPageBlocks] = false;
      if (++page->freed == kPageBlocks) page.reset();
    }
  }
}

BlockSample::BlockSample(const Calls& calls, const Survivors& survivors, BlockQuery query)
    : calls_(calls),
      survivors_(survivors),
      query_(std::move(query)),
      slot_of_category_(calls.catalog().types.size() + calls.function_count(), kNoSlotYet) {}

void BlockSample::add(const Batch& batch) {
  uint64_t index = batch.first_index;
  for (const trace::Event& event : batch.events) {
    if (event.kind == trace::EventKind::kAllocate) {
      if (index < query_.scope.from.event_index) first_block_ = event.block + 1;
      if (index < query_.peak_index) peak_block_ = event.block + 1;
      if (index < query_.scope.to.event_index) end_block_ = event.block + 1;
      if (survivors_.has(event.block)) offer(event, UINT64_MAX, UINT64_MAX);
    } else if (event.kind == trace::EventKind::kFree) {
      offer(event, event.time - std::min(event.time, event.born), index);
    }
    ++index;
  }
}

void BlockSample::offer(const trace::Event& event, trace::Time lifetime, uint64_t freed_index) {
  if (event.block < first_block_ || event.block >= end_block_ || !query_.scope.has(event)) return;
  const bool persistent = freed_index >= query_.scope.to.event_index;
  const bool at_peak = event.block < peak_block_ && freed_index >= query_.peak_index;
  if (query_.filter != BlockFilter::kAll &&
      !(query_.filter == BlockFilter::kAtPeak ? at_peak : persistent == (query_.filter == BlockFilter::kPersistent))) {
    return;
  }
  const uint64_t category = category_key(calls_, event.type, event.stack);
  uint32_t& slot =
      slot_of_category_[event.type ? category : category - kFunctionCategory + calls_.catalog().types.size()];
  if (slot == kNoSlotYet) {
    slot = query_.wants && !query_.wants(category) ? kUnwanted : slots_.size();
    if (slot != kUnwanted) slots_.emplace_back();
  }
  if (slot == kUnwanted) return;

  std::vector<ListedBlock>& heap = slots_[slot][persistent ? 0 : at_peak ? 1 : 2];
  const ListedBlock block{event.size,  lifetime,    event.block, event.born,
                          freed_index, event.stack, event.type,  event.thread};
  if (heap.size() == query_.limit) {
    if (!is_listed_before(block, heap.front())) return;
    std::pop_heap(heap.begin(), heap.end(), is_listed_before);
    heap.pop_back();
  }
  heap.push_back(block);
  std::push_heap(heap.begin(), heap.end(), is_listed_before);
}

std::vector<ListedBlock> BlockSample::take(size_t limit) {
  std::vector<std::pair<size_t, const ListedBlock*>> ranked;
  for (Fates& fates : slots_) {
    for (std::vector<ListedBlock>& heap : fates) {
      std::sort_heap(heap.begin(), heap.end(), is_listed_before);
      for (size_t rank = 0; rank < heap.size(); ++rank) ranked.emplace_back(rank, &heap[rank]);
    }
  }
  const auto kept = ranked.begin() + std::min(limit, ranked.size());
  std::nth_element(ranked.begin(), kept, ranked.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : is_listed_before(*a.second, *b.second);
  });
  std::vector<ListedBlock> blocks;
  for (auto entry = ranked.begin(); entry != kept; ++entry) blocks.push_back(*entry->second);
  std::sort(blocks.begin(), blocks.end(),
            [](const ListedBlock& a, const ListedBlock& b) { return a.number < b.number; });
  return blocks;
}

}  // namespace heapscope::analysis
