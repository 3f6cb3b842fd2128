#include "analysis/replay/folded_replay.h"

#include <algorithm>
#include <tuple>

#include "support/error.h"
#include "support/numbering.h"
#include "support/units.h"
#include "trace/codec/event_decoder.h"

namespace heapscope::analysis {
namespace {

bool has_index(const Moment& moment) { return moment.event_index != kEnd.event_index; }

bool is_reached_by(const trace::FoldedMoment& point, const Moment& moment) {
  return has_index(moment) ? point.event_index <= moment.event_index : point.time <= moment.time;
}

// By slice.
std::vector<std::vector<FoldedChange>> folded_changes(const trace::Reader& reader, const trace::LiveBlocks& live) {
  const trace::Catalog& catalog = reader.catalog();
  const std::vector<trace::FoldedMoment>& moments = reader.folded_moments();
  std::vector<std::vector<FoldedChange>> slices(moments.size() - 1);

  Numbering<std::tuple<trace::StackId, trace::TypeId, trace::ThreadId, uint64_t>> alike;
  size_t slice = 0;
  live.for_each([&](trace::BlockNumber number, const trace::LiveBlock& block) {
    for (; number >= moments[slice + 1].next_block; ++slice) alike = {};
    const auto [index, is_new] = alike.insert({block.stack, block.type, block.thread, block.size});
    if (is_new) {
      slices[slice].push_back(
          {{block.size, block.born, block.process, block.thread, block.stack, block.type, moments[slice].next_block}});
    }
    slices[slice][index].allocated += weigh(catalog.settings.sample_bytes, block.size, number);
  });

  for (const trace::FoldedCell& cell : reader.load_folded_cells()) {
    const trace::FoldedMoment& born = moments[cell.born];
    const trace::Event origin{kFoldedSize,    born.time,  catalog.threads[cell.thread].process,
                              cell.thread,    cell.stack, cell.type,
                              born.next_block};
    slices[cell.born].push_back({origin, cell.amount});
    if (cell.until != cell.born) slices[cell.until].push_back({origin});
    FoldedChange& last = slices[cell.until].back();
    (cell.is_freed ? last.freed : last.left) = cell.amount;
  }
  return slices;
}

}  // namespace

bool can_divide_at(const trace::Reader& reader, const Moment& moment) {
  const auto is_it = [&](const trace::FoldedMoment& point) {
    return has_index(moment) ? point.event_index == moment.event_index : point.time == moment.time;
  };
  return is_reached_by(reader.kept_from(), moment) || std::ranges::any_of(reader.folded_moments(), is_it);
}

std::string kept_events_phrase(const trace::Reader& reader) {
  const trace::Time time = reader.kept_from().time;
  trace::Time shown = time;
  while (parse_duration(format_duration(shown)) < time) shown += time / 2000 + 1;
  return fmt::format("from {} on", format_duration(shown));
}

trace::BlockNumber replay_folded(const trace::Reader& reader, const trace::EventDecoder& start, const Moment& from,
                                 const Moment& to, const FoldedVisitor& visit) {
  if (!can_divide_at(reader, from) || !can_divide_at(reader, to)) {
    throw Error("this needs events that were folded to keep the trace within --keep; {} has them {}", reader.path(),
                kept_events_phrase(reader));
  }
  const std::vector<trace::FoldedMoment>& moments = reader.folded_moments();
  const std::vector<std::vector<FoldedChange>> slices = folded_changes(reader, start.live_blocks());
  trace::BlockNumber first_block = moments.front().next_block;
  for (size_t slice = 0; slice < slices.size() && is_reached_by(moments[slice + 1], to); ++slice) {
    const trace::FoldedMoment& end = moments[slice + 1];
    const bool in_range = !is_reached_by(end, from);
    if (!in_range) first_block = end.next_block;
    visit({slices[slice], end, in_range, first_block});
  }
  return first_block;
}

}  // namespace heapscope::analysis
