#include "trace/fold/past_counter.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "trace/codec/checkpoint_codec.h"

namespace heapscope::trace {
namespace {

constexpr size_t kMostFreeMoments = 160;  // beside the fixed ones

}  // namespace

PastCounter::PastCounter(const Catalog& catalog, std::span<const ThreadId> threads, PastOutline outline,
                         std::vector<FoldedMoment> moments, std::span<const FoldedCell> cells, const LiveBlocks& live)
    : sample_bytes_(catalog.settings.sample_bytes),
      threads_(threads),
      outline_(std::move(outline)),
      moments_(std::move(moments)),
      now_(moments_.back()),
      live_bytes_of_process_(catalog.processes.size()),
      high_(now_) {
  for (const FoldedCell& cell : cells)
    cells_[{cell.stack, cell.type, threads_[cell.thread], cell.born, cell.until, cell.is_freed}] += cell.amount;
  live.for_each([&](BlockNumber number, const LiveBlock& block) {
    live_bytes_of_process_[block.process] += weigh(sample_bytes_, block.size, number).bytes;
  });
  close_column(now_.time, true);
}

uint16_t PastCounter::slice_of_block(BlockNumber number) const {
  if (number >= high_.next_block) return moments_.size();
  if (number >= moments_.back().next_block) return moments_.size() - 1;
  return std::ranges::upper_bound(moments_, number, {}, &FoldedMoment::next_block) - moments_.begin() - 1;
}

void PastCounter::count_free(const Event& event, const Amount& amount) {
  const auto until = static_cast<uint16_t>(moments_.size());
  since_high_[{event.stack, event.type & ~kTypeFromHook, threads_[event.thread], slice_of_block(event.block), until,
               true}] += amount;
}

void PastCounter::add(std::span<const Event> batch) {
  const std::vector<FoldedMoment>& fixed = outline_.fixed;
  for (const Event& event : batch) {
    if (next_fixed_ < fixed.size() && fixed[next_fixed_].event_index == now_.event_index) [[unlikely]]
      close_column(fixed[next_fixed_].time, true);
    if (event.time >= column_end_) [[unlikely]] {
      close_column(event.time, false);
    }
    ++now_.event_index;
    if (event.kind == EventKind::kProcessEnd) {
      now_.live_bytes -= std::exchange(live_bytes_of_process_[event.process], 0);
      ends_[event.process] = now_.event_index - 1;
    }
    if (!event.allocates_or_frees()) continue;
    const Amount amount = weigh(sample_bytes_, event.size, event.block);
    const uint64_t change = event.kind == EventKind::kFree ? 0 - amount.bytes : amount.bytes;
    now_.live_bytes += change;
    live_bytes_of_process_[event.process] += change;
    if (event.kind == EventKind::kFree) {
      count_free(event, amount);
      continue;
    }
    now_.next_block = event.block + 1;
    if (now_.live_bytes <= high_.live_bytes) continue;
    if (!since_high_.empty()) settle_since_high(moments_.size() - 1);
    high_ = now_;
    high_.time = std::max(event.time + 1, moments_.back().time);
  }
}

void PastCounter::settle_since_high(size_t last_slice) {
  for (const auto& [freed, amount] : since_high_) {
    Key key = freed;
    key.born = std::min<size_t>(key.born, last_slice);
    key.until = last_slice;
    cells_[key] += amount;
  }
  since_high_.clear();
}

void PastCounter::close_column(Time time, bool keeps_end) {
  const bool has_risen = high_.event_index != moments_.back().event_index;
  if (has_risen) moments_.push_back(high_);
  settle_since_high(moments_.size() - 1);
  now_.time = std::max(time, moments_.back().time);
  if (now_.event_index != moments_.back().event_index && (keeps_end || !has_risen)) moments_.push_back(now_);
  const std::vector<FoldedMoment>& fixed = outline_.fixed;
  while (next_fixed_ < fixed.size() && fixed[next_fixed_].event_index <= now_.event_index) ++next_fixed_;
  column_end_ = (time / outline_.column + 1) * outline_.column;

  // Until the heap rises, the last moment stands in for the high, which must beat the column's start.
  high_ = moments_.back();
  high_.live_bytes = now_.live_bytes;
  if (cells_.size() > 2 * outline_.most_cells) thin();
}

// Returns false if no moment can go. One that is higher than both its neighbours stays, and so does the peak.
bool PastCounter::drop_moments(size_t wanted) {
  std::vector<uint16_t> kept(moments_.size());
  std::iota(kept.begin(), kept.end(), 0);
  while (kept.size() > wanted) {
    size_t best = 0;
    Time shortest = UINT64_MAX;
    for (size_t at = 1; at + 1 < kept.size(); ++at) {
      const FoldedMoment &before = moments_[kept[at - 1]], &moment = moments_[kept[at]],
                         &after = moments_[kept[at + 1]];
      if (after.time - before.time >= shortest || moment.live_bytes > std::max(before.live_bytes, after.live_bytes) ||
          std::ranges::binary_search(outline_.fixed, moment.event_index, {}, &FoldedMoment::event_index))
        continue;
      best = at;
      shortest = after.time - before.time;
    }
    if (best == 0) break;
    kept.erase(kept.begin() + best);
  }
  if (kept.size() == moments_.size()) return false;

  std::vector<uint16_t> new_slice(moments_.size());
  for (size_t slice = 0; slice < new_slice.size(); ++slice)
    new_slice[slice] = std::ranges::upper_bound(kept, slice) - kept.begin() - 1;
  for (const auto& [old, amount] : std::exchange(cells_, {})) {
    cells_[{old.stack, old.type, old.thread, new_slice[old.born], new_slice[old.until], old.is_freed}] += amount;
  }
  for (size_t at = 0; at < kept.size(); ++at) moments_[at] = moments_[kept[at]];
  moments_.resize(kept.size());
  return true;
}

void PastCounter::thin() {
  drop_moments(kMostFreeMoments + outline_.fixed.size());
  while (cells_.size() > outline_.most_cells) {
    if (!drop_moments(moments_.size() * 3 / 4)) outline_.most_cells = cells_.size();
  }
}

void PastCounter::finish(Time time, const LiveBlocks& live) {
  close_column(time, true);
  for (FoldedMoment& moment : moments_) moment.time = std::min(moment.time, time);
  if (!ends_.empty()) {
    live.for_each([&](BlockNumber number, const LiveBlock& block) {
      const auto end = ends_.find(block.process);
      if (end == ends_.end()) return;
      const auto until = static_cast<uint16_t>(
          std::ranges::upper_bound(moments_, end->second, {}, &FoldedMoment::event_index) - moments_.begin() - 1);
      cells_[{block.stack, block.type & ~kTypeFromHook, threads_[block.thread], slice_of_block(number), until,
              false}] += weigh(sample_bytes_, block.size, number);
    });
  }
  thin();
}

std::vector<FoldedCell> PastCounter::cells() const {
  std::vector<FoldedCell> cells;
  cells.reserve(cells_.size());
  for (const auto& [key, amount] : cells_)
    cells.push_back({key.thread, key.stack, key.type, key.born, key.until, key.is_freed != 0, amount});
  std::ranges::sort(cells, {}, [](const FoldedCell& cell) {
    return std::tuple(cell.stack, cell.type, cell.thread, cell.born, cell.until, cell.is_freed);
  });
  return cells;
}

}  // namespace heapscope::trace
