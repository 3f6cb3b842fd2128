#include "analysis/timeline/refine.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/timeline/block_counter.h"

namespace heapscope::analysis {
namespace {

// Returns the slices that are new: both parts of each that was split.
std::set<Slice> insert_moments(const EventIndex& index, const std::set<trace::Time>& times, Activity& activity) {
  std::vector<Moment>& moments = activity.moments;
  std::set<Slice> parts;
  for (const trace::Time time : times) {
    const auto at = static_cast<Slice>(
        std::partition_point(moments.begin(), moments.end(), [&](const Moment& one) { return one.time < time; }) -
        moments.begin());
    if (at == 0 || at == std::ssize(moments) || moments[at].time == time || time <= index.kept_from().time) continue;
    // A moment's time is near that of its event, but may have been moved to keep the times rising.
    const EventPosition point = index.locate({.time = time});
    moments.insert(moments.begin() + at,
                   {time, std::clamp(point.event_index, moments[at - 1].event_index, moments[at].event_index)});
    std::vector<trace::BlockNumber>& blocks = activity.next_blocks;
    blocks.insert(blocks.begin() + at, trace::BlockNumber{std::clamp(point.next_block, blocks[at - 1], blocks[at])});
    parts.insert({at - 1, at});
  }
  return parts;
}

// Whether the segment's top lists may lack a block that was born or stopped being live in the slice.
bool needs_replay(const ReplaySegment& segment, const Activity& activity, Slice slice) {
  const std::vector<uint64_t>& ends = activity.site_map->process_end;
  const bool ends_there =
      segment.end_index == kNever
          ? std::any_of(ends.begin(), ends.end(), [&](uint64_t end) { return activity.slice_of_event(end) == slice; })
          : segment.first_index() < activity.moments[slice + 1].event_index &&
                segment.end_index > activity.moments[slice].event_index;
  return std::any_of(segment.top_lists.begin(), segment.top_lists.end(), [&](const TopList& list) {
    return list.has_dropped() && (ends_there || (list.first_dropped < activity.next_blocks[slice + 1] &&
                                                 list.last_dropped >= activity.next_blocks[slice]));
  });
}

}  // namespace

Activity with_moments_at(const trace::Catalog& catalog, const EventIndex& index, const Activity& coarse,
                         const std::vector<trace::Time>& times) {
  Activity fine = coarse;
  const std::set<Slice> parts = insert_moments(index, {times.begin(), times.end()}, fine);
  if (parts.empty()) return fine;

  CellTable table(catalog, fine);
  BlockCounter counter(catalog, fine, table);
  const auto replays = [&](const ReplaySegment& segment) {
    return std::any_of(parts.begin(), parts.end(), [&](Slice part) { return needs_replay(segment, fine, part); });
  };
  const std::vector<Slice> listed(parts.begin(), parts.end());
  const auto wants = [&](const BlockRecord& record) {
    const auto touches = [&](Slice part) {
      return (fine.next_blocks[part] <= record.number && record.number < fine.next_blocks[part + 1]) ||
             (fine.moments[part].event_index <= record.freed_index &&
              record.freed_index < fine.moments[part + 1].event_index);
    };
    return record.freed_index == kNever || std::any_of(listed.begin(), listed.end(), touches);
  };
  index.visit_records(replays, wants, [&](std::span<const BlockRecord> records) { counter.add(records); });
  counter.finish();

  // The count is complete only for the new slices. All else is as it was.
  std::vector<Slice> first_part{-1};  // by old slice, plus 1
  for (Slice moment = 0; moment < std::ssize(fine.moments); ++moment) {
    if (fine.moments[moment].time == coarse.moments[first_part.size() - 1].time) first_part.push_back(moment);
  }
  const auto is_new = [&](const Cell& cell) { return parts.contains(cell.born) || parts.contains(cell.until); };
  std::erase_if(fine.cells, [&](const Cell& cell) { return !is_new(cell); });
  const auto new_cells = std::ssize(fine.cells);
  for (Cell cell : coarse.cells) {
    cell.born = first_part[cell.born + 1];
    cell.until = first_part[cell.until + 1];
    if (!is_new(cell)) fine.cells.push_back(cell);
  }
  std::inplace_merge(fine.cells.begin(), fine.cells.begin() + new_cells, fine.cells.end(),
                     [](const Cell& a, const Cell& b) { return a.site < b.site; });
  for (const auto bins : {&Activity::sizes, &Activity::lifetimes}) {
    std::erase_if(fine.*bins, [&](const BinCell& bin) { return !parts.contains(bin.slice); });
    for (BinCell bin : coarse.*bins) {
      bin.slice = first_part[bin.slice + 1];
      if (!parts.contains(bin.slice)) (fine.*bins).push_back(bin);
    }
  }
  return fine;
}

}  // namespace heapscope::analysis
