#include "analysis/replay/scope.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>

#include "support/error.h"
#include "support/progress.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/codec/event_decoder.h"

namespace heapscope::analysis {
namespace {

void abridge_history(const trace::EventDecoder& decoder, const std::function<void(const Batch&)>& visit) {
  std::vector<trace::Event> events;
  const auto hand_over = [&] {
    if (!events.empty())
      visit({events, decoder.position().events - events.size(), false, 0, decoder.live_blocks().next_number()});
    events.clear();
  };
  decoder.live_blocks().for_each([&](trace::BlockNumber number, const trace::LiveBlock& block) {
    events.push_back({block.size, block.born, block.process, block.thread, block.stack, block.type, number, block.born,
                      trace::EventKind::kAllocate});
    if (events.size() == trace::kLongestBatch) hand_over();
  });
  for (const trace::Event& end : decoder.process_ends()) {
    hand_over();
    events.push_back(end);
  }
  hand_over();
}

}  // namespace

size_t events_before(const Moment& moment, std::span<const trace::Event> events, uint64_t first_index) {
  if (events.back().time < moment.time && first_index + events.size() <= moment.event_index) return events.size();
  if (events.front().time >= moment.time) return 0;
  const uint64_t by_index = moment.event_index - std::min(moment.event_index, first_index);
  const auto by_time = std::partition_point(events.begin(), events.end(),
                                            [&](const trace::Event& event) { return event.time < moment.time; });
  return std::min<uint64_t>(by_index, by_time - events.begin());
}

trace::ProcessId main_process(const trace::Catalog& catalog, const Scope& scope) {
  trace::ProcessId main = 0;
  while (!scope.has(main)) ++main;
  for (trace::ProcessId id = main + 1; id < catalog.processes.size(); ++id) {
    if (catalog.processes[id].parent == main && catalog.processes[id].pid == catalog.processes[main].pid) main = id;
  }
  return main;
}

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
  throw Error(
      "'{}' is neither a time, like 1.5s, nor a mark in the trace{}", text,
      reader.is_folded() ? ", which has all its marks only " + kept_events_phrase(reader) : suggestion(text, names));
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
  for (const trace::FoldedMoment& folded : reader.folded_moments()) {
    if (folded.event_index <= moment.event_index) time = folded.time;
  }
  replay(reader, {.to = moment}, [&](const Batch& batch) { time = batch.events.back().time; });
  return time;
}

uint64_t allocations_among(std::span<const trace::Event> events) {
  return std::count_if(events.begin(), events.end(),
                       [](const trace::Event& event) { return event.kind == trace::EventKind::kAllocate; });
}

void replay(const trace::Reader& reader, const Scope& scope, const std::function<void(const Batch&)>& visit,
            const ReplayStages& stages) {
  Progress progress("reading events", reader.totals().events);
  trace::EventDecoder decoder = stages.start != nullptr ? *stages.start : reader.start_replay();
  trace::BlockNumber first_block = decoder.live_blocks().next_number();
  if (decoder.chunks_done() > 0) {
    abridge_history(decoder, visit);
  } else if (reader.is_folded() && stages.folded) {
    first_block = replay_folded(reader, decoder, scope.from, scope.to, stages.folded);
  }
  const trace::EventVisitor divide = [&](std::span<const trace::Event> events, uint64_t first_index) {
    progress.update(first_index);
    const size_t end = events_before(scope.to, events, first_index);
    const size_t begin = std::min(end, events_before(scope.from, events, first_index));
    const auto block_at = [&](size_t at) {
      return decoder.live_blocks().next_number() - allocations_among(events.subspan(at));
    };
    if (begin > 0) {
      first_block = block_at(begin);
      visit({events.first(begin), first_index, false, 0, first_block});
    }
    if (end > begin) visit({events.subspan(begin, end - begin), first_index + begin, true, first_block, block_at(end)});
    return end == events.size();
  };
  reader.replay(decoder, reader.totals().events, divide, stages.between_chunks);
}

}  // namespace heapscope::analysis
