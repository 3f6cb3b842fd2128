#include "analysis/scope.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>

#include "support/error.h"
#include "support/progress.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::analysis {
namespace {

// How many events of the batch precede the moment.
size_t events_before(const Moment& moment, std::span<const trace::Event> events, uint64_t first_index) {
  const uint64_t by_index = moment.event_index - std::min(moment.event_index, first_index);
  const auto by_time = std::partition_point(events.begin(), events.end(),
                                            [&](const trace::Event& event) { return event.time < moment.time; });
  return std::min<uint64_t>(by_index, by_time - events.begin());
}

}  // namespace

Moment parse_moment(const trace::Reader& reader, const Scope& scope, std::string_view text) {
  std::vector<std::string_view> names{"start", "end"};
  absl::flat_hash_map<std::string_view, size_t> seen;
  for (const trace::Mark& mark : reader.catalog().marks) {
    if (!scope.has(mark.process)) continue;
    if (mark.name == text || fmt::format("{}#{}", mark.name, ++seen[mark.name]) == text) {
      return {.event_index = mark.event_index};
    }
    names.push_back(mark.name);
  }
  for (const trace::SnapshotInfo& snapshot : reader.snapshots()) {
    if (!scope.has(snapshot.process)) continue;
    if (snapshot.name == text) return {.event_index = snapshot.event_index};
    names.push_back(snapshot.name);
  }
  if (text == "start") return kStart;
  if (text == "end") return kEnd;
  if (!text.empty() && (absl::ascii_isdigit(text[0]) || text[0] == '.')) return {.time = parse_duration(text)};
  throw Error("'{}' is neither a time, like 1.5s, nor a mark in the trace{}", text, suggestion(text, names));
}

trace::Time time_of(const trace::Reader& reader, const Moment& moment) {
  if (moment.time != kEnd.time || moment.event_index == kEnd.event_index)
    return std::min(moment.time, reader.duration());
  for (const trace::Mark& mark : reader.catalog().marks) {
    if (mark.event_index == moment.event_index) return mark.time;
  }
  for (const trace::SnapshotInfo& snapshot : reader.snapshots()) {
    if (snapshot.event_index == moment.event_index) return snapshot.time;
  }
  if (moment.event_index == reader.totals().peak_event_index) return reader.totals().peak_time;
  trace::Time time = 0;
  replay(reader, {.to = moment}, [&](const Batch& batch) { time = batch.events.back().time; });
  return time;
}

void replay(const trace::Reader& reader, const Scope& scope, const std::function<void(const Batch&)>& visit) {
  Progress progress("reading events", reader.totals().events);
  trace::BlockNumber first_block = 0;
  reader.replay([&](std::span<const trace::Event> events, uint64_t first_index) {
    progress.update(first_index);
    const size_t end = events_before(scope.to, events, first_index);
    const size_t begin = std::min(end, events_before(scope.from, events, first_index));
    for (size_t at = begin; at-- > 0;) {
      if (events[at].kind != trace::EventKind::kAllocate) continue;
      first_block = events[at].block + 1;
      break;
    }
    if (begin > 0) visit({events.first(begin), first_index, false, 0});
    if (end > begin) visit({events.subspan(begin, end - begin), first_index + begin, true, first_block});
    return end == events.size();
  });
}

}  // namespace heapscope::analysis
