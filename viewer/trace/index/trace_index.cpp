#include "trace/index/trace_index.h"

#include <algorithm>
#include <utility>

#include "trace/codec/catalog_codec.h"
#include "trace/codec/snapshot_codec.h"
#include "trace/codec/stack_codec.h"

namespace heapscope::trace {

TraceIndex::TraceIndex(ChunkInput opened) : input(std::move(opened)) {
  stop = input.skim([&](const ChunkPlace& place, std::string_view payload) { add_chunk(last_chunk = place, payload); });
  drop_what_was_lost();
  find_namesakes();
}

void TraceIndex::add_chunk(const ChunkPlace& place, std::string_view payload) {
  const ChunkKind kind = place.header.kind;
  if (is_part(kind)) return loose_parts_.push_back(place);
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
  checkpoint_parts = std::exchange(loose_parts_, {});
}

void TraceIndex::add_snapshot(const ChunkPlace& place, std::string_view head) {
  StoredSnapshot snapshot{read_record<SnapshotHead>(head), place, std::exchange(loose_parts_, {})};
  SnapshotInfo& info = snapshot.description.info;
  info.process = renumbering.processes.id_of(info.process);
  if (info.process == IdTranslation::kMerged && checkpoint_chunk) return;
  require(info.process < catalog.processes.size(), "an unknown process");
  require(info.event_index <= tree.events, "a snapshot before its events");
  snapshots.push_back(std::move(snapshot));
}

// The catalog is written ahead of the stacks and events, so it may speak of some that were lost.
void TraceIndex::drop_what_was_lost() {
  std::erase_if(catalog.stack_types, [&](const auto& typed) { return typed.stack >= catalog.stacks.size(); });
  const auto has_lost_stack = [&](const auto& rows) {
    return std::any_of(rows.begin(), rows.end(), [&](const auto& row) { return row.stack >= catalog.stacks.size(); });
  };
  std::erase_if(catalog.accounts, [&](const ResidentAccount& account) {
    return has_lost_stack(account.shares) || has_lost_stack(account.survivors) || has_lost_stack(account.calls);
  });
  std::erase_if(catalog.marks, [&](const Mark& mark) { return mark.event_index > tree.events; });
  process_totals.resize(catalog.processes.size());
}

void TraceIndex::find_namesakes() {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, TypeId> first;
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
