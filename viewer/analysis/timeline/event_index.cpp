#include "analysis/timeline/event_index.h"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

#include "support/parallel.h"

namespace heapscope::analysis {

EventIndex::EventIndex(const trace::Reader& reader, const Calls& calls, const IndexLimits& limits) : reader_(reader) {
  constexpr uint64_t kMostSegments = 500;
  const uint64_t total = reader.totals().events;
  const uint64_t step = std::max(limits.shortest_segment, reader.kept_events() / kMostSegments);
  const auto share = [&](size_t whole, uint64_t events) {
    return static_cast<size_t>(1.0 * whole * events / reader.kept_events());
  };

  trace::EventDecoder decoder = reader.start_replay();
  TopLists top_lists(calls, limits.blocks_per_list);
  // There is a top list for each age: born in this segment, in the one before, or earlier. So the many young blocks
  // crowd out no old one.
  trace::BlockNumber first_block = 0, first_block_before = 0;
  const RecordVisitor add_to_lists = [&](std::span<const BlockRecord> records) {
    top_lists.offer(records, [=](const BlockRecord& record) {
      return unsigned{record.number < first_block} + unsigned{record.number < first_block_before};
    });
  };
  size_t spent = 0;
  segments_.push_back({decoder});
  for (uint64_t done = kept_from().event_index; done < total;) {
    reader.replay(decoder, done + step, [&](std::span<const trace::Event> batch, uint64_t first_index) {
      visit_freed(batch, first_index, add_to_lists);
      return true;
    });
    done = decoder.position().events;
    const size_t cost = decoder.bytes_for_a_copy();
    if (done < total &&
        spent + cost > share(limits.decoder_bytes, done - kept_from().event_index) + decoder.live_blocks().bytes())
      continue;
    spent += cost;
    segments_.back().end_index = done;
    segments_.back().top_lists = top_lists.take(share(limits.blocks, done - segments_.back().first_index()));
    segments_.push_back({decoder});
    first_block_before = std::exchange(first_block, decoder.live_blocks().next_number());
  }
  visit_unfreed(decoder, add_to_lists);
  segments_.back().top_lists = top_lists.take();
}

void EventIndex::visit_records(const std::function<bool(const ReplaySegment&)>& replays,
                               const std::function<bool(const BlockRecord&)>& wants, const RecordVisitor& visit) const {
  std::mutex visiting;
  for_each_in_parallel(segments_.size(), [&](size_t index) {
    std::vector<BlockRecord> wanted;
    const auto hand_over = [&] {
      const std::lock_guard lock(visiting);
      for (size_t at = 0; at < wanted.size(); at += trace::kLongestBatch) {
        visit(std::span(wanted).subspan(at, std::min(trace::kLongestBatch, wanted.size() - at)));
      }
      wanted.clear();
    };
    visit_segment(segments_[index], replays(segments_[index]), [&](std::span<const BlockRecord> records) {
      constexpr size_t kWorthALock = 8192;
      std::copy_if(records.begin(), records.end(), std::back_inserter(wanted), std::cref(wants));
      if (wanted.size() >= kWorthALock) hand_over();
    });
    hand_over();
  });
}

void EventIndex::visit_segment(const ReplaySegment& segment, bool whole, const RecordVisitor& visit) const {
  if (!whole) {
    for (const TopList& list : segment.top_lists) visit(list.blocks);
  } else if (segment.end_index == kNever) {
    visit_unfreed(segment.start, visit);
  } else {
    trace::EventDecoder decoder = segment.start;
    reader_.replay(decoder, segment.end_index, [&](std::span<const trace::Event> batch, uint64_t first_index) {
      visit_freed(batch, first_index, visit);
      return true;
    });
  }
}

const trace::EventDecoder& EventIndex::start_before(const Moment& moment) const {
  const auto precedes = [&](const ReplaySegment& segment) {
    return segment.start.position().time < moment.time && segment.first_index() <= moment.event_index;
  };
  return std::prev(std::partition_point(segments_.begin() + 1, segments_.end(), precedes))->start;
}

EventPosition EventIndex::locate(const Moment& moment) const {
  const std::vector<trace::FoldedMoment>& folded = reader_.folded_moments();
  const auto later = std::ranges::find_if(folded, [&](const trace::FoldedMoment& point) {
    return point.event_index > moment.event_index || point.time > moment.time;
  });
  if (later != folded.end()) return {later[-1].event_index, later[-1].next_block};
  trace::EventDecoder decoder = start_before(moment);
  EventPosition point{reader_.totals().events, reader_.totals().allocations};
  reader_.replay(decoder, kNever, [&](std::span<const trace::Event> batch, uint64_t first_index) {
    const size_t position = events_before(moment, batch, first_index);
    if (position < batch.size()) point = position_at(decoder, batch, first_index, position);
    return position == batch.size();
  });
  return point;
}

}  // namespace heapscope::analysis
