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
  Shelves shelves(calls, limits.blocks_of_shelf);
  // Blocks are shelved by age: of this segment, the one before, or older. So the many young ones crowd out no old one.
  trace::BlockNumber first_block = 0, first_block_before = 0;
  const LifeVisitor shelve = [&](std::span<const Life> lives) {
    shelves.offer(lives, [=](const Life& life) {
      return unsigned{life.number < first_block} + unsigned{life.number < first_block_before};
    });
  };
  size_t spent = 0;
  segments_.push_back({decoder});
  for (uint64_t done = kept_from().event_index; done < total;) {
    reader.replay(decoder, done + step, [&](std::span<const trace::Event> batch, uint64_t first_index) {
      visit_freed(batch, first_index, shelve);
      return true;
    });
    done = decoder.position().events;
    const size_t cost = decoder.bytes_for_a_copy();
    if (done < total &&
        spent + cost > share(limits.decoder_bytes, done - kept_from().event_index) + decoder.live_blocks().bytes())
      continue;
    spent += cost;
    segments_.back().end_index = done;
    segments_.back().shelves = shelves.take(share(limits.blocks, done - segments_.back().first_index()));
    segments_.push_back({decoder});
    first_block_before = std::exchange(first_block, decoder.live_blocks().next_number());
  }
  visit_unfreed(decoder, shelve);
  segments_.back().shelves = shelves.take();
}

void EventIndex::visit_lives(const std::function<bool(const ReplaySegment&)>& replays,
                             const std::function<bool(const Life&)>& wants, const LifeVisitor& visit) const {
  std::mutex visiting;
  for_each_in_parallel(segments_.size(), [&](size_t index) {
    std::vector<Life> wanted;
    const auto hand_over = [&] {
      const std::lock_guard lock(visiting);
      for (size_t at = 0; at < wanted.size(); at += trace::kLongestBatch) {
        visit(std::span(wanted).subspan(at, std::min(trace::kLongestBatch, wanted.size() - at)));
      }
      wanted.clear();
    };
    visit_segment(segments_[index], replays(segments_[index]), [&](std::span<const Life> lives) {
      constexpr size_t kWorthALock = 8192;
      std::copy_if(lives.begin(), lives.end(), std::back_inserter(wanted), std::cref(wants));
      if (wanted.size() >= kWorthALock) hand_over();
    });
    hand_over();
  });
}

void EventIndex::visit_segment(const ReplaySegment& segment, bool whole, const LifeVisitor& visit) const {
  if (!whole) {
    for (const Shelf& shelf : segment.shelves) visit(shelf.blocks);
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

Cut EventIndex::locate(const Moment& moment) const {
  const std::vector<trace::FoldedMoment>& folded = reader_.folded_moments();
  const auto later = std::ranges::find_if(folded, [&](const trace::FoldedMoment& point) {
    return point.event_index > moment.event_index || point.time > moment.time;
  });
  if (later != folded.end()) return {later[-1].event_index, later[-1].next_block};
  trace::EventDecoder decoder = start_before(moment);
  Cut cut{reader_.totals().events, reader_.totals().allocations};
  reader_.replay(decoder, kNever, [&](std::span<const trace::Event> batch, uint64_t first_index) {
    const size_t position = events_before(moment, batch, first_index);
    if (position < batch.size()) cut = cut_at(decoder, batch, first_index, position);
    return position == batch.size();
  });
  return cut;
}

}  // namespace heapscope::analysis
