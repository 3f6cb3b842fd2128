#include "trace/reader.h"

#include <algorithm>

#include "support/error.h"
#include "trace/codec/snapshot_codec.h"
#include "trace/codec/version_1.h"
#include "trace/index/trace_index.h"
#include "trace/process_choice.h"

namespace heapscope::trace {

struct Reader::Contents : TraceIndex {
  explicit Contents(const std::string& path);
  void settle();
  void list_snapshots();
  void use_first_of_name(Snapshot& snapshot) const;

  std::vector<bool> chosen_processes;
  std::vector<SnapshotInfo> listed_snapshots;  // those of the chosen processes
  std::vector<const StoredSnapshot*> stored_snapshots;
};

Reader::Contents::Contents(const std::string& path) : TraceIndex(ChunkInput(path)) {
  if (catalog.processes.empty())
    throw Error("{} holds no process{}{}", path, stop.reason.empty() ? "" : ": ", stop.reason);
  settle();
}

void Reader::Contents::settle() {
  for (const Process& process : catalog.processes) {
    if ((stop.reason.empty() || stop.is_still_written) && !process.fault.empty())
      stop = {fmt::format("process {}: {}", process.pid, process.fault)};
  }
  chosen_processes.assign(catalog.processes.size(), true);
  list_snapshots();
}

void Reader::Contents::list_snapshots() {
  listed_snapshots.clear();
  stored_snapshots.clear();
  for (const StoredSnapshot& stored : snapshots) {
    if (!chosen_processes[stored.description.info.process]) continue;
    listed_snapshots.push_back(stored.description.info);
    stored_snapshots.push_back(&stored);
  }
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

void Reader::update() {
  if (contents_->update()) return contents_->settle();
  contents_ = std::make_unique<Contents>(path());
}

const TraceIndex& Reader::index() const { return *contents_; }
const std::string& Reader::path() const { return contents_->input.path(); }
const Catalog& Reader::catalog() const { return contents_->catalog; }
const std::string& Reader::incomplete_reason() const { return contents_->stop.reason; }
bool Reader::is_live() const { return contents_->stop.is_still_written; }
Time Reader::duration() const { return contents_->duration; }
const Totals& Reader::totals() const { return contents_->tree; }
const Totals& Reader::totals(ProcessId process) const { return contents_->process_totals.at(process); }
const std::vector<SnapshotInfo>& Reader::snapshots() const { return contents_->listed_snapshots; }
const std::vector<FoldedMoment>& Reader::folded_moments() const { return contents_->checkpoint.moments; }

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
  contents_->list_snapshots();
}

void Reader::declare_wrappers(std::vector<std::string> patterns) { contents_->catalog.wrappers = std::move(patterns); }

SnapshotSize Reader::snapshot_size(size_t index) const {
  const StoredSnapshot& stored = *contents_->stored_snapshots.at(index);
  SnapshotSize size{stored.description.blocks, stored.description.bytes};
  for (const ChunkPlace& part : stored.parts) {
    if (stored.description.bytes == 0 && part.header.kind == ChunkKind::kSnapshotBlocks)
      contents_->input.read(part, [&](const Chunk& chunk) { size.bytes += bytes_of_blocks(chunk); });
  }
  return size;
}

Snapshot Reader::load_snapshot(size_t index) const {
  const StoredSnapshot& stored = *contents_->stored_snapshots.at(index);
  uint64_t stored_bytes = 0;
  for (const ChunkPlace& part : stored.parts) stored_bytes += part.header.payload_size;

  SnapshotDecoder decoder(catalog(), stored_bytes);
  const auto add = [&](const Chunk& chunk) { decoder.add(chunk); };
  contents_->input.read(stored.head, add);
  for (const ChunkPlace& part : stored.parts) contents_->input.read(part, add);
  Snapshot snapshot;
  contents_->input.blame(stored.head, [&] { snapshot = decoder.finish(); });
  snapshot.info.process = stored.description.info.process;
  if (contents_->input.version() == 1) upgrade_from_version_1(snapshot, catalog());
  contents_->use_first_of_name(snapshot);
  return snapshot;
}

EventDecoder Reader::start_replay(BlockNumber first_block) const {
  return contents_->start_decoder(contents_->load_known_types(), first_block);
}

std::vector<FoldedCell> Reader::load_folded_cells() const {
  std::vector<FoldedCell> cells = contents_->load_folded_cells();
  std::vector<TypeId> type_of_stack(catalog().stacks.size());
  for (const auto& typed : catalog().stack_types) type_of_stack[typed.stack] = typed.type;
  for (FoldedCell& cell : cells)
    cell.type = cell.type != 0 ? contents_->first_of_name[cell.type] : type_of_stack[cell.stack];
  return cells;
}

void Reader::replay(EventDecoder& decoder, uint64_t events, const EventVisitor& visit,
                    const std::function<void(const EventDecoder&)>& before_chunk) const {
  if (decoder.position().events >= events) return;
  contents_->input.read_ahead(
      std::span(contents_->event_chunks).subspan(decoder.chunks_done()),
      [&](const Chunk& chunk) { return read_record<EventSummary>(chunk.head).tree.events >= events; },
      [&](const Chunk& chunk) {
        if (before_chunk) before_chunk(decoder);
        return decoder.decode(chunk, visit);
      });
}

void Reader::replay(const EventVisitor& visit) const {
  EventDecoder decoder = start_replay();
  replay(decoder, UINT64_MAX, visit);
}

}  // namespace heapscope::trace
