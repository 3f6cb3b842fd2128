#include "analysis/timeline/first_pass.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "analysis/replay/totals.h"
#include "analysis/timeline/block_records.h"

namespace heapscope::analysis {
namespace {

constexpr size_t kMostFlags = 120;
constexpr size_t kMostProcessPeaks = 16;

// Where two moments have the same time, the higher rank stays.
enum class MomentRank : uint8_t { kColumn, kEssential, kEdge };

struct RankedMoment {
  Moment moment;
  MomentRank rank;
  trace::BlockNumber next_block;
};

// Marks, snapshots and the peaks of the largest processes.
std::vector<Moment> known_moments(const trace::Reader& reader, const Scope& scope) {
  std::vector<Moment> flags;
  for (const trace::Mark& mark : reader.catalog().marks) {
    if (scope.has(mark.process)) flags.push_back({mark.time, mark.event_index});
  }
  for (const trace::SnapshotInfo& snapshot : reader.snapshots()) {
    if (scope.has(snapshot.process) && !ends_process(snapshot.cause))
      flags.push_back({snapshot.time, snapshot.event_index});
  }
  std::vector<Moment> known;
  for (size_t index = 0; index < flags.size(); index += flags.size() / kMostFlags + 1) known.push_back(flags[index]);

  std::vector<const trace::Totals*> processes;
  for (trace::ProcessId process = 0; process < reader.catalog().processes.size(); ++process) {
    if (scope.has(process) && reader.totals(process).allocations > 0) processes.push_back(&reader.totals(process));
  }
  std::stable_sort(processes.begin(), processes.end(), [](auto* a, auto* b) { return a->peak_bytes > b->peak_bytes; });
  processes.resize(processes.size() > 1 ? std::min(processes.size(), kMostProcessPeaks) : 0);
  for (const trace::Totals* totals : processes) known.push_back({totals->peak_time + 1, totals->peak_event_index});
  return known;
}

// The time that the last snapshot itself took is no part of the program's life.
trace::Time end_of_timeline(const trace::Reader& reader) {
  if (reader.snapshots().empty()) return reader.duration();
  const trace::SnapshotInfo& last = reader.snapshots().back();
  const bool ends_trace = ends_process(last.cause) && last.event_index + 1 >= reader.totals().events;
  return ends_trace ? last.time : reader.duration();
}

// Gives each column of the timeline one moment: its highest point, or its end if the heap never rose within it.
class MomentFinder {
 public:
  MomentFinder(const trace::Reader& reader, const ActivityQuery& query)
      : start_(std::min(query.scope.from.time, reader.duration())),
        end_(std::max(std::min(query.scope.to.time, end_of_timeline(reader)), start_ + 1)),
        latest_(query.scope.to.time),
        columns_(query.columns),
        column_end_(end_of(0)),
        ahead_(known_moments(reader, query.scope)) {
    std::sort(ahead_.begin(), ahead_.end(),
              [](const Moment& a, const Moment& b) { return a.event_index > b.event_index; });
    if (query.start != nullptr)
      first_ = next_ = {query.start->position().events, query.start->live_blocks().next_number()};
  }

  // `levels` has the live bytes after each of the batch's events.
  void add(const Batch& batch, const uint64_t* levels) {
    next_ = {batch.first_index + batch.events.size(), batch.end_block};
    if (!batch.in_range) {
      first_ = next_;
      high_ = live_ = levels[batch.events.size() - 1];
      return;
    }
    const auto position_before = [&](uint64_t index) {
      const size_t position = std::max(index, batch.first_index) - batch.first_index;
      return EventPosition{index, batch.end_block - allocations_among(batch.events.subspan(position))};
    };
    for (; !ahead_.empty() && ahead_.back().event_index < next_.event_index; ahead_.pop_back()) {
      found_.push_back({ahead_.back(), MomentRank::kEssential, position_before(ahead_.back().event_index).next_block});
    }
    for (size_t begin = 0, end = 0; begin < batch.events.size(); begin = end) {
      while (batch.events[begin].time >= column_end_) close_column(position_before(batch.first_index + begin));
      end = events_before({.time = column_end_}, batch.events, batch.first_index);
      if (const size_t top = std::max_element(levels + begin, levels + end) - levels; levels[top] > high_) {
        high_ = levels[top];
        high_at_ = {{batch.events[top].time + 1, batch.first_index + top + 1},
                    MomentRank::kColumn,
                    batch.events[top].block + 1};
      }
      live_ = levels[end - 1];
    }
  }

  // The folded past has its moments already, and they take the place of its columns.
  void add(const FoldedSlice& slice, uint64_t level) {
    next_ = {slice.end.event_index, slice.end.next_block};
    high_ = live_ = level;
    bool is_known = false;
    for (; !ahead_.empty() && ahead_.back().event_index <= next_.event_index; ahead_.pop_back())
      is_known |= ahead_.back().event_index == next_.event_index;
    if (!slice.in_range) {
      first_ = next_;
      return;
    }
    if (level > peak_bytes_) {
      peak_bytes_ = level;
      peak_ = found_.size();
    }
    found_.push_back({{slice.end.time, next_.event_index},
                      is_known ? MomentRank::kEssential : MomentRank::kColumn,
                      next_.next_block});
    while (column_end_ <= slice.end.time) column_end_ = end_of(++column_);
  }

  void finish(FirstPass& first_pass) {
    while (column_ < columns_) close_column(next_);
    for (const Moment& moment : ahead_) found_.push_back({moment, MomentRank::kEssential, next_.next_block});
    if (peak_ < found_.size()) found_[peak_].rank = MomentRank::kEssential;
    std::erase_if(found_, [&](const RankedMoment& found) {
      const auto [time, index] = found.moment;
      return time < start_ || time > latest_ || index < first_.event_index || index > next_.event_index;
    });
    // The picture would otherwise end in a drop to zero that says nothing.
    const bool ends_with_process =
        std::count(first_pass.process_end.begin(), first_pass.process_end.end(), next_.event_index - 1) > 0;
    const uint64_t last_index =
        std::max(first_.event_index, next_.event_index - (next_.event_index > 0 && ends_with_process));
    for (RankedMoment& found : found_) found.moment.event_index = std::min(found.moment.event_index, last_index);
    found_.push_back({{start_, first_.event_index}, MomentRank::kEdge, first_.next_block});
    found_.push_back({{end_, last_index}, MomentRank::kEdge, next_.next_block});
    std::sort(found_.begin(), found_.end(), [](const RankedMoment& a, const RankedMoment& b) {
      return std::tuple(a.moment.event_index, a.moment.time, b.rank) <
             std::tuple(b.moment.event_index, b.moment.time, a.rank);
    });
    for (auto [moment, rank, next_block] : found_) {
      if (!first_pass.moments.empty() && moment.time <= first_pass.moments.back().time) {
        if (moment.event_index == first_pass.moments.back().event_index) {
          first_pass.essential.back() = first_pass.essential.back() || rank != MomentRank::kColumn;
          continue;
        }
        moment.time = first_pass.moments.back().time + 1;
      }
      first_pass.moments.push_back(moment);
      first_pass.next_blocks.push_back(next_block);
      first_pass.essential.push_back(rank != MomentRank::kColumn);
    }
    first_pass.essential.back() = true;
  }

 private:
  // The last column takes all remaining time.
  trace::Time end_of(size_t column) const {
    return column + 1 < columns_ ? start_ + (static_cast<__uint128_t>(end_ - start_) * (column + 1)) / columns_
                                 : UINT64_MAX;
  }

  void close_column(const EventPosition& end) {
    if (high_at_ && high_ > peak_bytes_) {
      peak_bytes_ = high_;
      peak_ = found_.size();
    }
    found_.push_back(high_at_.value_or(
        RankedMoment{{std::min(column_end_, end_), end.event_index}, MomentRank::kColumn, end.next_block}));
    column_end_ = end_of(++column_);
    high_ = live_;
    high_at_.reset();
  }

  trace::Time start_;
  trace::Time end_;
  trace::Time latest_;
  size_t columns_;
  size_t column_ = 0;
  trace::Time column_end_;
  std::vector<Moment> ahead_;  // known ones, the next one last
  std::vector<RankedMoment> found_;
  EventPosition first_{0, 0};  // of the range
  EventPosition next_{0, 0};
  uint64_t live_ = 0;
  uint64_t high_ = 0;
  std::optional<RankedMoment> high_at_;
  uint64_t peak_bytes_ = 0;
  size_t peak_ = SIZE_MAX;  // in found_
};

struct SourceTally {
  Amount allocated;
  uint64_t live = 0;
  uint64_t high = 0;
};

std::vector<double> weigh_sources(const std::vector<SourceTally>& tallies) {
  double count = 1, bytes = 1, live = 1, high = 1;
  for (const SourceTally& tally : tallies) {
    count += tally.allocated.count;
    bytes += tally.allocated.bytes;
    live += tally.live;
    high += tally.high;
  }
  std::vector<double> weights;
  weights.reserve(tallies.size());
  for (const SourceTally& tally : tallies) {
    weights.push_back((tally.allocated.count + 0.01) / count + tally.allocated.bytes / bytes + tally.live / live +
                      tally.high / high);
  }
  return weights;
}

class FirstPassBuilder {
 public:
  FirstPassBuilder(const trace::Reader& reader, const ActivityQuery& query)
      : scope_(query.scope),
        result_{.sources = BlockSources(reader.catalog()),
                .process_end = std::vector(reader.catalog().processes.size(), UINT64_MAX)},
        moments_(reader, query),
        live_(reader.catalog()) {
    for (const trace::Thread& thread : reader.catalog().threads)
      is_counted_.push_back(scope_.has(thread.process, is_counted_.size()));
  }

  [[gnu::flatten]] void add(const Batch& batch) {
    find_sources(batch.events);
    tally_sources(batch);
    moments_.add(batch, levels_);
  }

  void add(const FoldedSlice& slice) {
    std::vector<uint32_t> changed;
    for (const FoldedChange& change : slice.changes) {
      const trace::Event& like = change.origin;
      if (!is_counted_[like.thread]) continue;
      const uint32_t source = changed.emplace_back(result_.sources.of(like.stack, like.type, like.thread));
      tallies_.resize(result_.sources.entries().size());
      live_.apply(change);
      tallies_[source].live += change.allocated.bytes - change.freed.bytes;
      if (slice.in_range) tallies_[source].allocated += change.allocated;
    }
    for (const uint32_t source : changed) {
      if (slice.in_range) tallies_[source].high = std::max(tallies_[source].high, tallies_[source].live);
    }
    moments_.add(slice, live_.total());
  }

  FirstPass finish() {
    moments_.finish(result_);
    result_.weights = weigh_sources(tallies_);
    result_.allocated.reserve(tallies_.size());
    for (const SourceTally& tally : tallies_) result_.allocated.push_back(tally.allocated);
    return std::move(result_);
  }

 private:
  static constexpr uint32_t kNoSource = UINT32_MAX;

  void find_sources(std::span<const trace::Event> events) {
    const uint8_t* const is_counted = is_counted_.data();
    uint32_t* source = sources_;
    for (const trace::Event& event : events) {
      *source++ = event.allocates_or_frees() && is_counted[event.thread]
                      ? result_.sources.of(event.stack, event.type, event.thread)
                      : kNoSource;
    }
    tallies_.resize(result_.sources.entries().size());
  }

  void tally_sources(const Batch& batch) {
    const std::span<const trace::Event> events = batch.events;
    const bool in_range = batch.in_range;
    SourceTally* const tallies = tallies_.data();
    for (size_t at = 0; at < events.size(); ++at) {
      const trace::Event& event = events[at];
      if (sources_[at] != kNoSource) [[likely]] {
        const Amount amount = live_.apply(event);
        const uint64_t change = change_by(event.kind, amount).bytes;
        SourceTally& tally = tallies[sources_[at]];
        tally.live += change;
        if (in_range) {
          tally.allocated += allocated_by(event.kind, amount);
          tally.high = std::max(tally.high, tally.live);
        }
      } else if (event.kind == trace::EventKind::kProcessEnd && scope_.has(event.process)) {
        live_.apply(event);
        result_.process_end[event.process] = batch.first_index + at;
      }
      levels_[at] = live_.total();
    }
  }

  const Scope& scope_;
  FirstPass result_;
  MomentFinder moments_;
  std::vector<uint8_t> is_counted_;  // by thread
  std::vector<SourceTally> tallies_;
  LiveBytes live_;
  uint32_t sources_[trace::kLongestBatch];  // these two, for each event of the batch
  uint64_t levels_[trace::kLongestBatch];
};

}  // namespace

FirstPass run_first_pass(const trace::Reader& reader, const ActivityQuery& query) {
  // Where a range ends at a time, its number of events is not known yet.
  const trace::Tick start = query.start != nullptr
                                ? query.start->position()
                                : trace::Tick{reader.kept_from().event_index, reader.kept_from().time};
  const Moment half{std::midpoint(start.time, query.scope.to.time),
                    std::midpoint(start.events, reader.totals().events)};
  std::optional<trace::EventDecoder> middle;
  const auto keep_middle = [&](const trace::EventDecoder& decoder) {
    if (!middle && (decoder.position().time > half.time || decoder.position().events > half.event_index))
      middle.emplace(decoder);
  };
  FirstPassBuilder builder(reader, query);
  const auto add = [&](const auto& part) { builder.add(part); };
  replay(reader, query.scope, add, {query.start, keep_middle, add});
  FirstPass first_pass = builder.finish();
  if (middle) first_pass.middle.emplace(std::move(*middle));
  return first_pass;
}

}  // namespace heapscope::analysis
