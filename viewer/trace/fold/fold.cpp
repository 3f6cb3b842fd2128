#include "trace/fold/fold.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "support/error.h"
#include "support/units.h"
#include "trace/codec/catalog_codec.h"
#include "trace/codec/stack_codec.h"
#include "trace/fold/folded_catalog.h"

namespace heapscope::trace {
namespace {

constexpr size_t kRowsOfFoldedChunk = 1 << 20;

// The chunks with which a folded trace starts, up to its checkpoint.
struct FoldedStart {
  void add(const Chunk& chunk) {
    bytes += sizeof(ChunkHeader) + chunks.emplace_back(chunk.kind, pack_payload(chunk)).second.size();
  }

  std::vector<PackedChunk> chunks;
  uint64_t bytes = sizeof(FileHeader);
};

void add_to_merged(Totals& merged, const Totals& totals) {
  for (const auto sum : {&Totals::events, &Totals::allocations, &Totals::bytes, &Totals::frees, &Totals::freed_bytes,
                         &Totals::count_events})
    merged.*sum += totals.*sum;
  if (totals.peak_bytes <= merged.peak_bytes) return;
  for (const auto peak : {&Totals::peak_bytes, &Totals::peak_event_index, &Totals::peak_time})
    merged.*peak = totals.*peak;
}

class Folder {
 public:
  Folder(const TraceIndex& trace, const FoldPlan& plan, std::shared_ptr<const KnownTypes> types)
      : trace_(trace),
        plan_(plan),
        folded_(trace, plan),
        decoder_(trace.start_decoder(std::move(types), 0)),
        past_(trace.catalog, folded_.thread_ids, plan.outline, trace.checkpoint.moments, trace.load_folded_cells(),
              decoder_.live_blocks()),
        totals_(trace.catalog.processes.size()) {
    folded_.head.summary.tree = trace.checkpoint.summary.tree;
    for (const auto& [process, totals] : trace.checkpoint.summary.processes) totals_[process] = totals;
  }

  bool read_events(const std::stop_token& stop) {
    const EventVisitor count = [&](std::span<const Event> batch, uint64_t /*first_index*/) {
      past_.add(batch);
      return true;
    };
    for (const ChunkPlace& place : std::span(trace_.event_chunks).first(plan_.folded_chunks)) {
      if (stop.stop_requested()) return false;
      trace_.input.read(place, [&](const Chunk& chunk) {
        decoder_.decode(chunk, count);
        const auto summary = read_record<EventSummary>(chunk.head);
        folded_.head.summary.tree = summary.tree;
        for (const auto& [process, totals] : summary.processes)
          totals_[trace_.renumbering.processes.id_of(process)] = totals;
      });
    }
    past_.finish(plan_.cut_time, decoder_.live_blocks());
    return true;
  }

  FoldedStart encode() {
    FoldedStart start;
    start.add(CatalogEncoder().encode_changes(folded_.catalog).value());
    start.add(encode_stacks(1, std::span(trace_.catalog.stacks).subspan(1)));
    const std::vector<FoldedCell> cells = past_.cells();
    for (size_t first = 0; first < cells.size(); first += kRowsOfFoldedChunk)
      start.add(
          encode_folded_cells(std::span(cells).subspan(first, std::min(kRowsOfFoldedChunk, cells.size() - first))));

    FoldedBlockEncoder blocks;
    decoder_.live_blocks().for_each([&](BlockNumber number, LiveBlock block) {
      if (past_.has_ended(block.process)) return;
      block.thread = folded_.thread_ids[block.thread];
      blocks.add(number, block);
      if (blocks.size() == kRowsOfFoldedChunk) start.add(blocks.finish_chunk());
    });
    start.add(blocks.finish_chunk());

    CheckpointHead& head = folded_.head;
    head.moments = past_.moments();
    head.summary.time = plan_.cut_time;
    for (ProcessId id = 0; id < folded_.catalog.processes.size(); ++id) head.summary.processes.push_back({id});
    for (ProcessId id = 0; id < totals_.size(); ++id)
      add_to_merged(head.summary.processes[folded_.process_ids[id]].entry, totals_[id]);
    start.add(encode_checkpoint(head, decoder_.model()));
    return start;
  }

 private:
  const TraceIndex& trace_;
  const FoldPlan& plan_;
  FoldedCatalog folded_;
  EventDecoder decoder_;
  PastCounter past_;
  std::vector<Totals> totals_;  // by process, as far as the events were read
};

std::vector<ChunkPlace> kept_chunks(const TraceIndex& trace, const FoldPlan& plan) {
  std::vector<ChunkPlace> places = trace.event_chunks;
  places.insert(places.end(), trace.late_name_chunks.begin(), trace.late_name_chunks.end());
  std::erase_if(places, [&](const ChunkPlace& place) { return place.offset < plan.cut_offset; });
  for (size_t index = 0; index < trace.snapshots.size(); ++index) {
    if (!plan.snapshots[index]) continue;
    places.insert(places.end(), trace.snapshots[index].parts.begin(), trace.snapshots[index].parts.end());
    places.push_back(trace.snapshots[index].head);
  }
  places.insert(places.end(), trace.loose_parts.begin(), trace.loose_parts.end());
  std::ranges::sort(places, {}, &ChunkPlace::offset);
  return places;
}

// A later snapshot or stack may still improve a block's type, so the checkpoint says where each came from.
std::shared_ptr<const KnownTypes> types_for_checkpoint(const TraceIndex& trace) {
  std::shared_ptr<KnownTypes> types = trace.load_known_types();
  types->of_stack.clear();
  types->hook_mark = kTypeFromHook;
  return types;
}

}  // namespace

void write_digest(const TraceIndex& trace, ChunkOutput& output) {
  constexpr uint64_t kBudget = 10'000'000;  // bounds only the cells
  const FoldPlan plan = plan_fold(trace, kBudget, Severity::kDigest);
  Folder folder(trace, plan, types_for_checkpoint(trace));
  folder.read_events({});
  for (const auto& [kind, payload] : folder.encode().chunks) output.append_payload(kind, payload);
  for (const ChunkPlace& place : kept_chunks(trace, plan))
    output.append_payload(place.header.kind, trace.input.payload(place));
}

bool fold(const TraceIndex& trace, uint64_t budget, ChunkOutput& output, const std::stop_token& stop) {
  const std::shared_ptr<const KnownTypes> types = types_for_checkpoint(trace);
  uint64_t needed = 0;
  for (const Severity severity : {Severity::kUsual, Severity::kNoEvents, Severity::kNoSnapshots}) {
    const FoldPlan plan = plan_fold(trace, budget, severity);
    if (plan.copied_bytes > budget) continue;
    Folder folder(trace, plan, types);
    if (!folder.read_events(stop)) return false;
    const FoldedStart start = folder.encode();
    needed = start.bytes;
    if (start.bytes + plan.copied_bytes > budget) continue;

    for (const auto& [kind, payload] : start.chunks) output.append_payload(kind, payload);
    for (const ChunkPlace& place : kept_chunks(trace, plan)) {
      if (stop.stop_requested()) return false;
      output.append_payload(place.header.kind, trace.input.payload(place));
    }
    return true;
  }
  throw Error("the live blocks and their stacks alone take {}, and a fold has room for {}", format_size(needed),
              format_size(budget));
}

}  // namespace heapscope::trace
