#include "analysis/timeline/block_list.h"

#include <algorithm>
#include <utility>

#include "analysis/events/allocations.h"
#include "analysis/replay/totals.h"

namespace heapscope::analysis {
namespace {

enum Fate : unsigned { kPersists, kOutlivesPeak, kPasses };

bool is_alive_at(const BlockRecord& record, const EventPosition& point) {
  return record.number < point.next_block && record.freed_index >= point.event_index;
}

Fate fate_of(const BlockRecord& record, const EventPosition& peak, const EventPosition& to) {
  if (record.freed_index >= to.event_index) return kPersists;
  return is_alive_at(record, peak) ? kOutlivesPeak : kPasses;
}

std::vector<BlockRecord> equal_shares(const std::vector<TopList>& top_lists, size_t limit) {
  std::vector<std::pair<size_t, const BlockRecord*>> ranked;
  for (const TopList& list : top_lists) {
    for (size_t rank = 0; rank < list.blocks.size(); ++rank) ranked.emplace_back(rank, &list.blocks[rank]);
  }
  const auto kept = ranked.begin() + std::min(limit, ranked.size());
  std::nth_element(ranked.begin(), kept, ranked.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : is_listed_before(*a.second, *b.second);
  });
  std::vector<BlockRecord> blocks;
  for (auto entry = ranked.begin(); entry != kept; ++entry) blocks.push_back(*entry->second);
  std::sort(blocks.begin(), blocks.end(),
            [](const BlockRecord& a, const BlockRecord& b) { return a.number < b.number; });
  return blocks;
}

// A top-k query in two steps. The first makes a provisional answer from the top lists that the index keeps for each
// segment. The second replays only the segments whose lists dropped a block that could improve that answer. For
// example, if the provisional list is full and ends with a 4 kB block, a segment whose own list ends with a 1 kB block
// dropped nothing larger than that, and is not replayed.
class BlockSearch {
 public:
  BlockSearch(const EventIndex& index, const Calls& calls, const BlockQuery& query)
      : index_(index),
        calls_(calls),
        query_(query),
        categories_(calls),
        from_(index.locate(query.filter == BlockFilter::kAtPeak ? kStart : query.scope.from)),
        peak_(index.locate(query.peak)),
        to_(index.locate(query.scope.to)),
        is_wanted_(categories_.size()) {
    std::vector<bool> asked(categories_.size());
    for (const ReplaySegment& segment : index.segments()) {
      for (const TopList& list : segment.top_lists) {
        const BlockRecord& example = list.blocks.front();
        if (asked[categories_.of(example)]) continue;
        asked[categories_.of(example)] = true;
        is_wanted_[categories_.of(example)] = query.wants(category_key(calls, example.type, example.stack));
      }
    }
  }

  std::vector<BlockRecord> run() const {
    const std::vector<TopList> provisional = collect([](const ReplaySegment&) { return false; });
    const auto may_improve = [&](const ReplaySegment& segment) {
      return std::any_of(segment.top_lists.begin(), segment.top_lists.end(),
                         [&](const TopList& list) { return may_have_dropped_better(segment, list, provisional); });
    };
    return equal_shares(collect(may_improve), query_.limit);
  }

 private:
  bool shows(Fate fate, bool alive_at_peak) const {
    if (query_.filter == BlockFilter::kAtPeak) return alive_at_peak && fate != kPasses;
    return query_.filter == BlockFilter::kAll || (fate == kPersists) == (query_.filter == BlockFilter::kPersistent);
  }

  std::vector<TopList> collect(const std::function<bool(const ReplaySegment&)>& replays) const {
    TopLists top_lists(calls_, query_.limit);
    const auto fate = [&](const BlockRecord& record) { return fate_of(record, peak_, to_); };
    const auto wants = [&](const BlockRecord& record) {
      return record.number >= from_.next_block && record.number < to_.next_block &&
             is_wanted_[categories_.of(record)] &&
             query_.scope.has(calls_.catalog().threads[record.thread].process, record.thread) &&
             shows(fate(record), is_alive_at(record, peak_));
    };
    index_.visit_records(replays, wants, [&](std::span<const BlockRecord> records) { top_lists.offer(records, fate); });
    return top_lists.take();
  }

  bool may_have_dropped_better(const ReplaySegment& segment, const TopList& list,
                               const std::vector<TopList>& provisional) const {
    const BlockRecord& bound = list.blocks.back();
    const trace::BlockNumber first = std::max(list.first_dropped, from_.next_block);
    if (!is_wanted_[categories_.of(bound)] || first > list.last_dropped || first >= to_.next_block) return false;

    const uint64_t earliest_free = segment.end_index == kNever ? kNever : segment.first_index();
    const bool may_see_peak = first < peak_.next_block && segment.end_index > peak_.event_index;
    const bool may_miss_peak = list.last_dropped >= peak_.next_block || earliest_free < peak_.event_index;
    const auto has_room = [&](Fate fate) {
      return shows(fate, may_see_peak) &&
             std::none_of(provisional.begin(), provisional.end(), [&](const TopList& best) {
               return best.group == fate && best.blocks.size() == query_.limit &&
                      categories_.of(best.blocks.back()) == categories_.of(bound) &&
                      !is_listed_before(bound, best.blocks.back());
             });
    };
    return (segment.end_index > to_.event_index && has_room(kPersists)) ||
           (earliest_free < to_.event_index &&
            ((may_see_peak && has_room(kOutlivesPeak)) || (may_miss_peak && has_room(kPasses))));
  }

  const EventIndex& index_;
  const Calls& calls_;
  const BlockQuery& query_;
  CategoryNumbers categories_;
  EventPosition from_, peak_, to_;
  std::vector<bool> is_wanted_;
};

}  // namespace

std::vector<BlockRecord> list_blocks(const EventIndex& index, const Calls& calls, const BlockQuery& query) {
  return BlockSearch(index, calls, query).run();
}

std::vector<BlockRecord> list_blocks(const trace::Reader& reader, const Calls& calls, size_t limit,
                                     size_t limit_of_share) {
  const uint64_t peak_index = totals(reader).peak.event_index;
  EventPosition peak;  // until the replay gets there
  for (const trace::FoldedMoment& folded : reader.folded_moments()) {
    if (reader.is_folded() && folded.event_index == peak_index) peak = {peak_index, folded.next_block};
  }
  TopLists top_lists(calls, limit_of_share);
  const RecordVisitor offer = [&](std::span<const BlockRecord> records) {
    top_lists.offer(records, [=](const BlockRecord& record) { return fate_of(record, peak, {}); });
  };
  trace::EventDecoder decoder = reader.start_replay();
  reader.replay(decoder, kNever, [&](std::span<const trace::Event> batch, uint64_t first_index) {
    if (peak_index - first_index < batch.size())
      peak = position_at(decoder, batch, first_index, peak_index - first_index);
    visit_freed(batch, first_index, offer);
    return true;
  });
  visit_unfreed(decoder, offer);
  return equal_shares(top_lists.take(), limit);
}

}  // namespace heapscope::analysis
