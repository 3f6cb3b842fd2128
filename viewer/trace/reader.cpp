#include "trace/reader.h"

#include <algorithm>

#include "support/error.h"
#include "trace/codec/catalog_codec.h"
#include "trace/codec/event_decoder.h"
#include "trace/codec/event_summary.h"
#include "trace/codec/snapshot_codec.h"
#include "trace/codec/snapshot_records.h"
#include "trace/codec/stack_codec.h"
#include "trace/codec/version_1.h"
#include "trace/file/chunk_input.h"
#include "trace/process_choice.h"

namespace heapscope::trace {

struct Reader::Contents {
  struct StoredSnapshot {
    ChunkPlace head;
    std::vector<ChunkPlace> parts;
    SnapshotSize size;
  };

  explicit Contents(const std::string& path);
  void add_chunk(const ChunkPlace& place, std::string_view payload);
  void add_summary(const EventSummary& summary);
  void settle();
  void find_namesakes();
  void use_first_of_name(Snapshot& snapshot) const;

  ChunkInput input;
  Catalog catalog;
  std::vector<TypeId> first_of_name;  // by type
  bool has_namesakes = false;
  std::string incomplete_reason;
  bool is_live = false;
  Time duration = 0;
  Totals tree;
  std::vector<Totals> process_totals;
  std::vector<bool> chosen_processes;
  std::vector<ChunkPlace> event_chunks;
  std::vector<ChunkPlace> late_name_chunks;
  std::vector<SnapshotInfo> snapshots;
  std::vector<StoredSnapshot> stored_snapshots;
  std::vector<ChunkPlace> loose_parts;  // of a snapshot whose head is still to come
};

Reader::Contents::Contents(const std::string& path) : input(path) {
  const ChunkInput::Stop stop =
      input.scan([&](const ChunkPlace& place, std::string_view payload) { add_chunk(place, payload); });
  incomplete_reason = stop.reason;
  is_live = stop.is_still_written;
  if (catalog.processes.empty()) {
    throw Error("{} holds no process{}{}", path, incomplete_reason.empty() ? "" : ": ", incomplete_reason);
  }
  settle();
  find_namesakes();
  chosen_processes.assign(catalog.processes.size(), true);
}

void Reader::Contents::add_chunk(const ChunkPlace& place, std::string_view payload) {
  switch (const ChunkKind kind = place.header.kind) {
    case ChunkKind::kCatalog:
      return decode_catalog(unpack_payload(kind, payload), catalog);
    case ChunkKind::kStacks:
      return decode_stacks(unpack_payload(kind, payload), catalog);
    case ChunkKind::kEvents:
      add_summary(read_record<EventSummary>(head_of_payload(payload)));
      return event_chunks.push_back(place);
    case ChunkKind::kLateNames:
      return late_name_chunks.push_back(place);
    case ChunkKind::kSnapshotBlocks:
    case ChunkKind::kSnapshotCounts:
    case ChunkKind::kSnapshotEdges:
      return loose_parts.push_back(place);
    case ChunkKind::kSnapshot: {
      const auto head = read_record<SnapshotHead>(head_of_payload(payload));
      snapshots.push_back(head.info);
      require(snapshots.back().process < catalog.processes.size(), "an unknown process");
      require(snapshots.back().event_index <= tree.events, "a snapshot before its events");
      return stored_snapshots.push_back({place, std::exchange(loose_parts, {}), {head.blocks, head.bytes}});
    }
    case ChunkKind::kEnd:
      return;
  }
}

void Reader::Contents::add_summary(const EventSummary& summary) {
  require(
      summary.tree.events >= tree.events && summary.tree.allocations >= tree.allocations && summary.time >= duration,
      "a chunk out of order");
  tree = summary.tree;
  duration = summary.time;
  process_totals.resize(catalog.processes.size());
  for (const auto& [process, totals] : summary.processes) {
    require(process < process_totals.size(), "an unknown process");
    process_totals[process] = totals;
  }
}

// The catalog is written ahead of the stacks and events, so it may speak of some that were lost.
void Reader::Contents::settle() {
  std::erase_if(catalog.stack_types, [&](const auto& typed) { return typed.stack >= catalog.stacks.size(); });
  const auto has_lost_stack = [&](const auto& rows) {
    return std::any_of(rows.begin(), rows.end(), [&](const auto& row) { return row.stack >= catalog.stacks.size(); });
  };
  std::erase_if(catalog.accounts, [&](const ResidentAccount& account) {
    return has_lost_stack(account.shares) || has_lost_stack(account.survivors) || has_lost_stack(account.calls);
  });
  std::erase_if(catalog.marks, [&](const Mark& mark) { return mark.event_index > tree.events; });
  process_totals.resize(catalog.processes.size());
  for (const Process& process : catalog.processes) {
    if ((incomplete_reason.empty() || is_live) && !process.fault.empty()) {
      incomplete_reason = fmt::format("process {}: {}", process.pid, process.fault);
      is_live = false;
    }
  }
}

void Reader::Contents::find_namesakes() {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, TypeId> first;
  for (TypeId id = 0; id < catalog.types.size(); ++id) {
    const Type& type = catalog.types[id];
    first_of_name.push_back(type.key == 0 ? id : first.try_emplace({type.language, type.name}, id).first->second);
    has_namesakes |= first_of_name.back() != id;
  }
  for (Catalog::StackType& typed : catalog.stack_types) typed.type = first_of_name[typed.type];
}

void Reader::Contents::use_first_of_name(Snapshot& snapshot) const {
  if (!has_namesakes) return;
  const auto replace = [&](TypeId& type) { snapshot.exact_types.push_back(std::exchange(type, first_of_name[type])); };
  snapshot.exact_types.reserve(snapshot.node_count());
  for (Block& block : snapshot.blocks) replace(block.type);
  for (Root& root : snapshot.roots) replace(root.type);
  for (Spare& spare : snapshot.spare) spare.type = first_of_name[spare.type];
}

Reader::Reader(const std::string& path) : contents_(std::make_unique<Contents>(path)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader::~Reader() = default;

const std::string& Reader::path() const { return contents_->input.path(); }
const Catalog& Reader::catalog() const { return contents_->catalog; }
const std::string& Reader::incomplete_reason() const { return contents_->incomplete_reason; }
bool Reader::is_live() const { return contents_->is_live; }
Time Reader::duration() const { return contents_->duration; }
const Totals& Reader::totals() const { return contents_->tree; }
const Totals& Reader::totals(ProcessId process) const { return contents_->process_totals.at(process); }
const std::vector<SnapshotInfo>& Reader::snapshots() const { return contents_->snapshots; }

const std::vector<bool>& Reader::chosen_processes() const { return contents_->chosen_processes; }

void Reader::choose_programs(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  std::vector<bool>& chosen = contents_->chosen_processes;
  chosen.assign(chosen.size(), false);
  for (const std::string& pattern : patterns) {
    bool has_match = false;
    for (ProcessId id = 0; id < chosen.size(); ++id) {
      const Process& process = catalog().processes[id];
      if (names_program(pattern, process.program, process.arguments)) chosen[id] = has_match = true;
    }
    if (!has_match) throw Error("no program in {} matches '{}'; 'heapscope summary' lists them", path(), pattern);
  }
  std::vector<SnapshotInfo> infos = std::exchange(contents_->snapshots, {});
  std::vector<Contents::StoredSnapshot> stored = std::exchange(contents_->stored_snapshots, {});
  for (size_t index = 0; index < infos.size(); ++index) {
    if (!chosen[infos[index].process]) continue;
    contents_->snapshots.push_back(std::move(infos[index]));
    contents_->stored_snapshots.push_back(std::move(stored[index]));
  }
}

void Reader::declare_wrappers(std::vector<std::string> patterns) { contents_->catalog.wrappers = std::move(patterns); }

SnapshotSize Reader::snapshot_size(size_t index) const {
  const Contents::StoredSnapshot& stored = contents_->stored_snapshots.at(index);
  SnapshotSize size = stored.size;
  for (const ChunkPlace& part : stored.parts) {
    if (stored.size.bytes == 0 && part.header.kind == ChunkKind::kSnapshotBlocks)
      contents_->input.read(part, [&](const Chunk& chunk) { size.bytes += bytes_of_blocks(chunk); });
  }
  return size;
}

Snapshot Reader::load_snapshot(size_t index) const {
  const Contents::StoredSnapshot& stored = contents_->stored_snapshots.at(index);
  uint64_t stored_bytes = 0;
  for (const ChunkPlace& part : stored.parts) stored_bytes += part.header.payload_size;

  SnapshotDecoder decoder(catalog(), stored_bytes);
  const auto add = [&](const Chunk& chunk) { decoder.add(chunk); };
  contents_->input.read(stored.head, add);
  for (const ChunkPlace& part : stored.parts) contents_->input.read(part, add);
  Snapshot snapshot;
  contents_->input.blame(stored.head, [&] { snapshot = decoder.finish(); });
  if (contents_->input.version() == 1) upgrade_from_version_1(snapshot, catalog());
  contents_->use_first_of_name(snapshot);
  return snapshot;
}

EventDecoder Reader::start_replay(BlockNumber first_block) const {
  const ChunkInput& input = contents_->input;
  const auto adder = [&](BlockTypes& table) {
    return [this, &table](BlockNumber block, uint64_t type) {
      require(type < catalog().types.size(), "an unknown type");
      table.add(block, contents_->first_of_name[type]);
    };
  };
  auto types = std::make_shared<KnownTypes>();
  types->first_of_name = contents_->first_of_name;
  for (const ChunkPlace& place : contents_->late_name_chunks) {
    input.read(place, [&](const Chunk& chunk) { for_each_late_name(chunk, adder(types->late_names)); });
  }
  for (const Contents::StoredSnapshot& stored : contents_->stored_snapshots) {
    for (const ChunkPlace& part : stored.parts) {
      if (part.header.kind != ChunkKind::kSnapshotBlocks || catalog().types.size() == 1) continue;
      input.read(part, [&](const Chunk& chunk) { for_each_typed_block(chunk, adder(types->in_snapshots)); });
    }
  }
  if (!catalog().stack_types.empty()) types->of_stack.resize(catalog().stacks.size());
  for (const auto& typed : catalog().stack_types) types->of_stack[typed.stack] = typed.type;
  return {catalog(), std::move(types), first_block};
}

void Reader::replay(EventDecoder& decoder, uint64_t events, const EventVisitor& visit) const {
  const std::vector<ChunkPlace>& chunks = contents_->event_chunks;
  for (bool goes_on = true; goes_on && decoder.chunks_done() < chunks.size() && decoder.position().events < events;) {
    contents_->input.read(chunks[decoder.chunks_done()],
                          [&](const Chunk& chunk) { goes_on = decoder.decode(chunk, visit); });
  }
}

void Reader::replay(const EventVisitor& visit) const {
  EventDecoder decoder = start_replay();
  replay(decoder, UINT64_MAX, visit);
}

}  // namespace heapscope::trace
