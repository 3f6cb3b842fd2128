#include "analysis/timeline/block_list.h"

#include <algorithm>
#include <utility>

#include "analysis/events/allocations.h"
#include "analysis/replay/totals.h"

namespace heapscope::analysis {
namespace {

enum Fate : unsigned { kPersists, kOutlivesPeak, kPasses };

bool is_alive_at(const Life& life, const Cut& cut) {
  return life.number < cut.next_block && life.freed_index >= cut.event_index;
}

Fate fate_of(const Life& life, const Cut& peak, const Cut& to) {
  if (life.freed_index >= to.event_index) return kPersists;
  return is_alive_at(life, peak) ? kOutlivesPeak : kPasses;
}

std::vector<Life> equal_shares(const std::vector<Shelf>& shelves, size_t limit) {
  std::vector<std::pair<size_t, const Life*>> ranked;
  for (const Shelf& shelf : shelves) {
    for (size_t rank = 0; rank < shelf.blocks.size(); ++rank) ranked.emplace_back(rank, &shelf.blocks[rank]);
  }
  const auto kept = ranked.begin() + std::min(limit, ranked.size());
  std::nth_element(ranked.begin(), kept, ranked.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : is_listed_before(*a.second, *b.second);
  });
  std::vector<Life> blocks;
  for (auto entry = ranked.begin(); entry != kept; ++entry) blocks.push_back(*entry->second);
  std::sort(blocks.begin(), blocks.end(), [](const Life& a, const Life& b) { return a.number < b.number; });
  return blocks;
}

// Makes a draft from the shelves of the index alone. The answer then replays each segment whose shelves have dropped a
// block that might get into that draft.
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
      for (const Shelf& shelf : segment.shelves) {
        const Life& example = shelf.blocks.front();
        if (asked[categories_.of(example)]) continue;
        asked[categories_.of(example)] = true;
        is_wanted_[categories_.of(example)] = query.wants(category_key(calls, example.type, example.stack));
      }
    }
  }

  std::vector<Life> run() const {
    const std::vector<Shelf> draft = collect([](const ReplaySegment&) { return false; });
    const auto may_improve = [&](const ReplaySegment& segment) {
      return std::any_of(segment.shelves.begin(), segment.shelves.end(),
                         [&](const Shelf& shelf) { return may_have_dropped_better(segment, shelf, draft); });
    };
    return equal_shares(collect(may_improve), query_.limit);
  }

 private:
  bool shows(Fate fate, bool alive_at_peak) const {
    if (query_.filter == BlockFilter::kAtPeak) return alive_at_peak && fate != kPasses;
    return query_.filter == BlockFilter::kAll || (fate == kPersists) == (query_.filter == BlockFilter::kPersistent);
  }

  std::vector<Shelf> collect(const std::function<bool(const ReplaySegment&)>& replays) const {
    Shelves shelves(calls_, query_.limit);
    const auto fate = [&](const Life& life) { return fate_of(life, peak_, to_); };
    const auto wants = [&](const Life& life) {
      return life.number >= from_.next_block && life.number < to_.next_block && is_wanted_[categories_.of(life)] &&
             query_.scope.has(calls_.catalog().threads[life.thread].process, life.thread) &&
             shows(fate(life), is_alive_at(life, peak_));
    };
    index_.visit_lives(replays, wants, [&](std::span<const Life> lives) { shelves.offer(lives, fate); });
    return shelves.take();
  }

  bool may_have_dropped_better(const ReplaySegment& segment, const Shelf& shelf,
                               const std::vector<Shelf>& draft) const {
    const Life& bound = shelf.blocks.back();
    const trace::BlockNumber first = std::max(shelf.first_dropped, from_.next_block);
    if (!is_wanted_[categories_.of(bound)] || first > shelf.last_dropped || first >= to_.next_block) return false;

    const uint64_t earliest_free = segment.end_index == kNever ? kNever : segment.first_index();
    const bool may_see_peak = first < peak_.next_block && segment.end_index > peak_.event_index;
    const bool may_miss_peak = shelf.last_dropped >= peak_.next_block || earliest_free < peak_.event_index;
    const auto has_room = [&](Fate fate) {
      return shows(fate, may_see_peak) && std::none_of(draft.begin(), draft.end(), [&](const Shelf& best) {
               return best.sort == fate && best.blocks.size() == query_.limit &&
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
  Cut from_, peak_, to_;
  std::vector<bool> is_wanted_;
};

}  // namespace

std::vector<Life> list_blocks(const EventIndex& index, const Calls& calls, const BlockQuery& query) {
  return BlockSearch(index, calls, query).run();
}

std::vector<Life> list_blocks(const trace::Reader& reader, const Calls& calls, size_t limit, size_t limit_of_share) {
  const uint64_t peak_index = totals(reader).peak.event_index;
  Cut peak;  // until the replay gets there
  for (const trace::FoldedMoment& folded : reader.folded_moments()) {
    if (reader.is_folded() && folded.event_index == peak_index) peak = {peak_index, folded.next_block};
  }
  Shelves shelves(calls, limit_of_share);
  const LifeVisitor offer = [&](std::span<const Life> lives) {
    shelves.offer(lives, [=](const Life& life) { return fate_of(life, peak, {}); });
  };
  trace::EventDecoder decoder = reader.start_replay();
  reader.replay(decoder, kNever, [&](std::span<const trace::Event> batch, uint64_t first_index) {
    if (peak_index - first_index < batch.size()) peak = cut_at(decoder, batch, first_index, peak_index - first_index);
    visit_freed(batch, first_index, offer);
    return true;
  });
  visit_unfreed(decoder, offer);
  return equal_shares(shelves.take(), limit);
}

}  // namespace heapscope::analysis
