#include "trace/index/trace_index.h"

#include <algorithm>
#include <utility>

#include "trace/codec/catalog_codec.h"
#include "trace/codec/snapshot_codec.h"
#include "trace/codec/stack_codec.h"

namespace heapscope::trace {

TraceIndex::TraceIndex(ChunkInput opened) : input(std::move(opened)) {
  stop = input.skim([&](const ChunkPlace& place, std::string_view payload) { add_chunk(last_chunk = place, payload); });
  hold_back_early_records();
  find_namesakes();
}

bool TraceIndex::update() {
  if (!input.look_again()) return false;
  const auto restore = [](auto& records, auto& held) {
    std::ranges::move(std::exchange(held, {}), std::back_inserter(records));
  };
  restore(catalog.stack_types, held_back_.stack_types);
  restore(catalog.accounts, held_back_.accounts);
  restore(catalog.marks, held_back_.marks);
  stop = input.scan_new(
      last_chunk, [&](const ChunkPlace& place, std::string_view payload) { add_chunk(last_chunk = place, payload); });
  hold_back_early_records();
  find_namesakes();
  return true;
}

void TraceIndex::add_chunk(const ChunkPlace& place, std::string_view payload) {
  const ChunkKind kind = place.header.kind;
  if (is_part(kind)) return loose_parts.push_back(place);
  switch (kind) {
    case ChunkKind::kCatalog:
      return decode_catalog(unpack_payload(kind, payload), catalog, renumbering);
    case ChunkKind::kStacks:
      return decode_stacks(unpack_payload(kind, payload), catalog);
    case ChunkKind::kEvents:
      add_summary(read_record<EventSummary>(head_of_payload(payload)));
      return event_chunks.push_back(place);
    case ChunkKind::kLateNames:
      return late_name_chunks.push_back(place);
    case ChunkKind::kSnapshot:
      return add_snapshot(place, head_of_payload(payload));
    case ChunkKind::kCheckpoint:
      return add_checkpoint(place, head_of_payload(payload));
    default:
      return;
  }
}

void TraceIndex::add_summary(const EventSummary& summary) {
  require(
      summary.tree.events >= tree.events && summary.tree.allocations >= tree.allocations && summary.time >= duration,
      "a chunk out of order");
  tree = summary.tree;
  duration = summary.time;
  process_totals.resize(catalog.processes.size());
  for (const auto& [recorded, totals] : summary.processes) {
    const ProcessId process = renumbering.processes.id_of(recorded);
    require(process < process_totals.size(), "an unknown process");
    process_totals[process] = totals;
  }
}

void TraceIndex::add_checkpoint(const ChunkPlace& place, std::string_view head) {
  require(!checkpoint_chunk && event_chunks.empty() && snapshots.empty(), "a checkpoint out of order");
  checkpoint = decode_checkpoint_head(head, catalog);
  add_summary(checkpoint.summary);
  renumbering = checkpoint.renumbering();
  checkpoint_chunk = place;
  checkpoint_parts = std::exchange(loose_parts, {});
}

void TraceIndex::add_snapshot(const ChunkPlace& place, std::string_view head) {
  StoredSnapshot snapshot{read_record<SnapshotHead>(head), place, std::exchange(loose_parts, {})};
  SnapshotInfo& info = snapshot.description.info;
  info.process = renumbering.processes.id_of(info.process);
  if (info.process == IdTranslation::kMerged && checkpoint_chunk) return;
  require(info.process < catalog.processes.size(), "an unknown process");
  require(info.event_index <= tree.events, "a snapshot before its events");
  snapshots.push_back(std::move(snapshot));
}

// The catalog is written ahead of the stacks and events, so it may speak of some that were lost, or are still to come.
void TraceIndex::hold_back_early_records() {
  const auto hold_back = [](auto& records, auto& held, const auto& is_ready) {
    const auto early = std::stable_partition(records.begin(), records.end(), is_ready);
    std::move(early, records.end(), std::back_inserter(held));
    records.erase(early, records.end());
  };
  const auto has_stack = [&](const auto& row) { return row.stack < catalog.stacks.size(); };
  hold_back(catalog.stack_types, held_back_.stack_types, has_stack);
  hold_back(catalog.accounts, held_back_.accounts, [&](const ResidentAccount& account) {
    return std::ranges::all_of(account.shares, has_stack) && std::ranges::all_of(account.survivors, has_stack) &&
           std::ranges::all_of(account.calls, has_stack);
  });
  hold_back(catalog.marks, held_back_.marks, [&](const Mark& mark) { return mark.event_index <= tree.events; });
  process_totals.resize(catalog.processes.size());
}

void TraceIndex::find_namesakes() {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, TypeId> first;
  first_of_name.clear();
  for (TypeId id = 0; id < catalog.types.size(); ++id) {
    const Type& type = catalog.types[id];
    first_of_name.push_back(type.key == 0 ? id : first.try_emplace({type.language, type.name}, id).first->second);
    has_namesakes |= first_of_name.back() != id;
  }
  for (Catalog::StackType& typed : catalog.stack_types) typed.type = first_of_name[typed.type];
}

std::shared_ptr<KnownTypes> TraceIndex::load_known_types() const {
  const auto adder = [&](BlockTypes& table) {
    return [this, &table](BlockNumber block, uint64_t type) {
      require(type < catalog.types.size(), "an unknown type");
      table.add(block, first_of_name[type]);
    };
  };
  auto types = std::make_shared<KnownTypes>();
  types->first_of_name = first_of_name;
  for (const ChunkPlace& place : late_name_chunks) {
    input.read(place, [&](const Chunk& chunk) { for_each_late_name(chunk, adder(types->late_names)); });
  }
  for (const StoredSnapshot& stored : snapshots) {
    for (const ChunkPlace& part : stored.parts) {
      if (part.header.kind != ChunkKind::kSnapshotBlocks || catalog.types.size() == 1) continue;
      input.read(part, [&](const Chunk& chunk) { for_each_typed_block(chunk, adder(types->in_snapshots)); });
    }
  }
  if (!catalog.stack_types.empty()) types->of_stack.resize(catalog.stacks.size());
  for (const auto& typed : catalog.stack_types) types->of_stack[typed.stack] = typed.type;
  return types;
}

EventDecoder TraceIndex::start_decoder(std::shared_ptr<const KnownTypes> types, BlockNumber first_block) const {
  if (!checkpoint_chunk) return {catalog, renumbering, std::move(types), first_block};
  const std::vector<FoldedMoment>& moments = checkpoint.moments;
  EventDecoder decoder(catalog, renumbering, std::move(types), moments.front().next_block);
  for (const ChunkPlace& part : checkpoint_parts) {
    if (part.header.kind == ChunkKind::kFoldedBlocks)
      input.read(part, [&](const Chunk& chunk) { decoder.restore_blocks(chunk, moments); });
  }
  input.read(*checkpoint_chunk, [&](const Chunk& chunk) {
    decoder.restore_checkpoint(chunk, {moments.back().event_index, checkpoint.summary.time}, moments.back().next_block);
  });
  return decoder;
}

std::vector<FoldedCell> TraceIndex::load_folded_cells() const {
  std::vector<FoldedCell> cells;
  for (const ChunkPlace& part : checkpoint_parts) {
    if (part.header.kind != ChunkKind::kFoldedCells) continue;
    input.read(part,
               [&](const Chunk& chunk) { decode_folded_cells(chunk, catalog, checkpoint.moments.size() - 1, cells); });
  }
  return cells;
}

}  // namespace heapscope::trace
