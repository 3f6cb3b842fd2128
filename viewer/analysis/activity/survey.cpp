#include "analysis/activity/survey.h"

#include <algorithm>
#include <utility>

#include "analysis/totals.h"

namespace heapscope::analysis {
namespace {

constexpr size_t kMostFlags = 120;
constexpr size_t kMostProcessPeaks = 16;

// Where two moments have the same time, the higher rank stays.
enum class MomentRank : uint8_t { kColumn, kEssential, kEdge };

struct RankedMoment {
  Moment moment;
  MomentRank rank;
};

// Marks, snapshots and the peaks of the largest processes.
std::vector<Moment> known_moments(const trace::Reader& reader, const Scope& scope) {
  std::vector<Moment> flags;
  for (const trace::Mark& mark : reader.catalog().marks) {
    if (scope.has(mark.process)) flags.push_back({mark.time, mark.event_index});
  }
  for (const trace::SnapshotInfo& snapshot : reader.snapshots()) {
    const bool ends_process = snapshot.cause == trace::SnapshotCause::kExit;
    if (scope.has(snapshot.process) && !ends_process) flags.push_back({snapshot.time, snapshot.event_index});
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
  const bool ends_trace = last.cause == trace::SnapshotCause::kExit && last.event_index + 1 >= reader.totals().events;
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
        pinned_(query.pinned) {
    std::sort(pinned_.begin(), pinned_.end(), std::greater());
    for (const Moment& moment : known_moments(reader, query.scope)) found_.push_back({moment, MomentRank::kEssential});
  }

  void begin(const Batch& batch) {
    next_index_ = batch.first_index + batch.events.size();
    if (!batch.in_range) first_index_ = next_index_;
    for (; !pinned_.empty() && pinned_.back() <= batch.events.back().time; pinned_.pop_back()) {
      const auto after = std::partition_point(batch.events.begin(), batch.events.end(),
                                              [&](const trace::Event& event) { return event.time < pinned_.back(); });
      found_.push_back({{pinned_.back(), batch.first_index + (after - batch.events.begin())}, MomentRank::kEssential});
    }
  }

  // `live` is the level after the event.
  void add(const trace::Event& event, uint64_t index, bool in_range, uint64_t live) {
    while (event.time >= column_end_) close_column(index);
    if (!in_range) {
      high_ = live;
    } else if (live > high_) {
      high_ = live;
      high_at_ = {event.time + 1, index + 1};
    }
    live_ = live;
  }

  void finish(Survey& survey) {
    while (column_ < columns_) close_column(next_index_);
    for (const trace::Time time : pinned_) found_.push_back({{time, next_index_}, MomentRank::kEssential});
    if (peak_ < found_.size()) found_[peak_].rank = MomentRank::kEssential;
    std::erase_if(found_, [&](const RankedMoment& found) {
      const auto [time, index] = found.moment;
      return time < start_ || time > latest_ || index < first_index_ || index > next_index_;
    });
    // The picture would otherwise end in a drop to zero that says nothing.
    const bool ends_with_process =
        std::count(survey.process_end.begin(), survey.process_end.end(), next_index_ - 1) > 0;
    const uint64_t last_index = std::max(first_index_, next_index_ - (next_index_ > 0 && ends_with_process));
    for (RankedMoment& found : found_) found.moment.event_index = std::min(found.moment.event_index, last_index);
    found_.push_back({{start_, first_index_}, MomentRank::kEdge});
    found_.push_back({{end_, last_index}, MomentRank::kEdge});
    std::sort(found_.begin(), found_.end(), [](const RankedMoment& a, const RankedMoment& b) {
      return std::tuple(a.moment.event_index, a.moment.time, b.rank) <
             std::tuple(b.moment.event_index, b.moment.time, a.rank);
    });
    for (auto [moment, rank] : found_) {
      if (!survey.moments.empty() && moment.time <= survey.moments.back().time) {
        if (moment.event_index == survey.moments.back().event_index) {
          survey.essential.back() = survey.essential.back() || rank != MomentRank::kColumn;
          continue;
        }
        moment.time = survey.moments.back().time + 1;
      }
      survey.moments.push_back(moment);
      survey.essential.push_back(rank != MomentRank::kColumn);
    }
    survey.essential.back() = true;
  }

 private:
  // The last column takes whatever is left.
  trace::Time end_of(size_t column) const {
    return column + 1 < columns_ ? start_ + (static_cast<__uint128_t>(end_ - start_) * (column + 1)) / columns_
                                 : UINT64_MAX;
  }

  void close_column(uint64_t next_index) {
    const bool rose = high_at_ != kEnd;
    if (rose && high_ > peak_bytes_) {
      peak_bytes_ = high_;
      peak_ = found_.size();
    }
    found_.push_back({rose ? high_at_ : Moment{std::min(column_end_, end_), next_index}, MomentRank::kColumn});
    column_end_ = end_of(++column_);
    high_ = live_;
    high_at_ = kEnd;
  }

  trace::Time start_;
  trace::Time end_;
  trace::Time latest_;
  size_t columns_;
  size_t column_ = 0;
  trace::Time column_end_;
  std::vector<trace::Time> pinned_;  // that lie ahead, the next one last
  std::vector<RankedMoment> found_;
  uint64_t first_index_ = 0;
  uint64_t next_index_ = 0;
  uint64_t live_ = 0;
  uint64_t high_ = 0;
  Moment high_at_ = kEnd;
  uint64_t peak_bytes_ = 0;
  size_t peak_ = SIZE_MAX;  // in found_
};

struct OriginTally {
  Amount allocated;
  uint64_t live = 0;
  uint64_t high = 0;
};

std::vector<double> weigh_origins(const std::vector<OriginTally>& tallies) {
  double count = 1, bytes = 1, live = 1, high = 1;
  for (const OriginTally& tally : tallies) {
    count += tally.allocated.count;
    bytes += tally.allocated.bytes;
    live += tally.live;
    high += tally.high;
  }
  std::vector<double> weights;
  weights.reserve(tallies.size());
  for (const OriginTally& tally : tallies) {
    weights.push_back((tally.allocated.count + 0.01) / count + tally.allocated.bytes / bytes + tally.live / live +
                      tally.high / high);
  }
  return weights;
}

}  // namespace

uint32_t Origins::look_up(const trace::Event& event) {
  Latest& latest = latest_[event.stack];
  auto origin = static_cast<uint32_t>(entries_.size());
  if (latest.thread != kMergedId) {
    const auto [known, is_new] = shared_.try_emplace(std::tuple(event.stack, event.type, event.thread), origin);
    origin = known->second;
    if (is_new) shared_.try_emplace(std::tuple(event.stack, latest.type, latest.thread), latest.origin);
  }
  if (origin == entries_.size()) entries_.push_back({event.stack, event.type, event.thread});
  latest = {event.thread, event.type, origin};
  return origin;
}

Survey survey_activity(const trace::Reader& reader, const ActivityQuery& query) {
  const trace::Catalog& catalog = reader.catalog();
  Survey survey{.origins = Origins(catalog), .process_end = std::vector(catalog.processes.size(), UINT64_MAX)};
  MomentFinder moments(reader, query);
  LiveBytes live(catalog);
  std::vector<OriginTally> tallies;
  replay(reader, query.scope, [&](const Batch& batch) {
    if (query.on_first_pass) query.on_first_pass(batch);
    moments.begin(batch);
    for (const trace::Event& event : batch.events) {
      if (event.kind == trace::EventKind::kCount || !query.scope.has(event)) continue;
      const uint64_t index = batch.first_index + (&event - batch.events.data());
      const Amount amount = live.apply(event);
      moments.add(event, index, batch.in_range, live.total());
      if (event.kind == trace::EventKind::kProcessEnd) {
        survey.process_end[event.process] = index;
        continue;
      }
      const uint32_t origin = survey.origins.of(event);
      if (origin == tallies.size()) tallies.emplace_back();
      OriginTally& tally = tallies[origin];
      if (event.kind == trace::EventKind::kFree) {
        tally.live -= amount.bytes;
        continue;
      }
      tally.live += amount.bytes;
      if (!batch.in_range) continue;
      tally.allocated += amount;
      tally.high = std::max(tally.high, tally.live);
    }
  });
  moments.finish(survey);
  survey.weights = weigh_origins(tallies);
  survey.allocated.reserve(tallies.size());
  for (const OriginTally& tally : tallies) survey.allocated.push_back(tally.allocated);
  return survey;
}

}  // namespace heapscope::analysis
