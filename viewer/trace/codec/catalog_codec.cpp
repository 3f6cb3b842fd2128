#include "trace/codec/catalog_codec.h"

#include <algorithm>

#include "trace/codec/catalog_records.h"

namespace heapscope::trace {
namespace {

enum CatalogColumn {
  kRecordsColumn,
  kTextColumn,
  kTextLengthColumn,
  kFirstFrameColumn,
};

enum FrameColumn {
  kFrameModule,  // these two, for each new frame
  kFrameOffset,
  kNamedFrame,  // these two, for each frame that gets locations
  kLocationCount,
  kLocationFunction,  // these three, for each location
  kLocationFile,
  kLocationLine,
  kFrameColumns,
};

// The edited ids that the reader has, in order and once each, then the ids that it lacks.
std::vector<uint32_t> ids_to_write(std::vector<uint32_t> ids, size_t& written, size_t size) {
  std::erase_if(ids, [&](uint32_t id) { return id >= written; });
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (; written < size; ++written) ids.push_back(static_cast<uint32_t>(written));
  return ids;
}

template <typename Table>
auto changed_entries(const Table& table, std::vector<uint32_t> edited, size_t& written) {
  if constexpr (requires { table.contains(0); })
    std::erase_if(edited, [&](uint32_t id) { return !table.contains(id); });
  std::vector<Numbered<typename Table::value_type>> entries;
  for (const uint32_t id : ids_to_write(std::move(edited), written, table.size())) entries.push_back({id, table[id]});
  return entries;
}

template <typename Entry>
std::vector<Entry> new_entries(const std::vector<Entry>& table, size_t& written) {
  return {table.begin() + std::exchange(written, table.size()), table.end()};
}

template <typename Table, typename Entry>
void store_entry(Table& table, Numbered<Entry>& numbered) {
  require(numbered.id <= table.size(), "a gap in a table");
  if (numbered.id == table.size()) table.emplace_back();
  table[numbered.id] = std::move(numbered.entry);
}

template <typename Entry>
void append_entries(std::vector<Entry>& table, const std::vector<Entry>& entries) {
  table.insert(table.end(), entries.begin(), entries.end());
}

void decode_strings(const Chunk& chunk, Catalog& catalog) {
  std::string_view text = chunk.column(kTextColumn);
  for (ColumnCursor lengths(chunk.column(kTextLengthColumn)); !lengths.empty();) {
    const size_t length = lengths.get_below(text.size() + 1, "a string that is too long");
    catalog.strings.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
    require(catalog.strings.size() <= kMostStrings, "more names than a trace can hold");
  }
}

// Drops the rows whose id stands for a merged entry.
template <typename Row>
void translate_ids(std::vector<Row>& rows, uint32_t Row::*id, const IdTranslation& translation) {
  for (Row& row : rows) row.*id = translation.id_of(row.*id);
  std::erase_if(rows, [&](const Row& row) { return row.*id == IdTranslation::kMerged; });
}

void renumber(CatalogRecords& records, const Renumbering& renumbering) {
  static_assert(IdTranslation::kMerged == kNoProcess, "a merged parent is an unknown one");
  const IdTranslation& processes = renumbering.processes;
  translate_ids(records.processes, &Numbered<Process>::id, processes);
  translate_ids(records.threads, &Numbered<Thread>::id, renumbering.threads);
  for (auto& [id, process] : records.processes) process.parent = processes.id_of(process.parent);
  for (auto& [id, thread] : records.threads) thread.process = processes.id_of(thread.process);
  translate_ids(records.marks, &Mark::process, processes);
  translate_ids(records.test_edges, &TestEdge::process, processes);
  translate_ids(records.resident, &ResidentSample::process, processes);
  translate_ids(records.accounts, &ResidentAccount::process, processes);
}

void decode_records(const Chunk& chunk, Catalog& catalog, const Renumbering& renumbering) {
  auto records = read_record<CatalogRecords>(chunk.column(kRecordsColumn));
  renumber(records, renumbering);
  if (!records.settings.empty()) catalog.settings = records.settings.back();
  append_entries(catalog.modules, records.modules);
  for (auto& type : records.types) store_entry(catalog.types, type);
  for (auto& process : records.processes) {
    require(process.entry.parent == kNoProcess || process.entry.parent < process.id, "a process before its parent");
    store_entry(catalog.processes, process);
  }

  const auto require_process = [&](ProcessId id) { require(id < catalog.processes.size(), "an unknown process"); };
  for (auto& thread : records.threads) {
    require_process(thread.entry.process);
    store_entry(catalog.threads, thread);
  }
  for (const Mark& mark : records.marks) require_process(mark.process);
  for (const TestEdge& edge : records.test_edges) require_process(edge.process);
  for (const ResidentSample& sample : records.resident) require_process(sample.process);
  for (const auto& typed : records.stack_types) require(typed.type < catalog.types.size(), "an unknown type");
  for (const ResidentAccount& account : records.accounts) {
    require_process(account.process);
    for (const ResidentShare& share : account.shares) require(share.name < catalog.strings.size(), "an unknown string");
  }
  append_entries(catalog.accounts, records.accounts);
  append_entries(catalog.marks, records.marks);
  append_entries(catalog.test_edges, records.test_edges);
  append_entries(catalog.resident, records.resident);
  append_entries(catalog.stack_types, records.stack_types);
  append_entries(catalog.allocator_calls, records.allocator_calls);
  append_entries(catalog.block_sizes, records.block_sizes);
}

void decode_frames(const Chunk& chunk, Catalog& catalog) {
  ColumnCursor columns[kFrameColumns];
  for (int index = 0; index < kFrameColumns; ++index) {
    columns[index] = ColumnCursor(chunk.column(kFirstFrameColumn + index));
  }
  for (uint64_t offset = 0; !columns[kFrameModule].empty();) {
    const ModuleId module = columns[kFrameModule].get_below(catalog.modules.size(), "an unknown module");
    catalog.frames.push_back({module, columns[kFrameOffset].get_delta(offset)});
  }

  Location location;
  for (FrameId id = 0; !columns[kNamedFrame].empty();) {
    require(columns[kNamedFrame].get_delta(id) < catalog.frames.size(), "an unknown frame");
    std::vector<Location>& locations = catalog.frames[id].locations;
    locations.resize(columns[kLocationCount].get_below(columns[kLocationLine].bytes_left() + 1, "too many locations"));
    for (Location& next : locations) {
      columns[kLocationFunction].get_delta(location.function);
      location.file = columns[kLocationFile].get_below(catalog.strings.size(), "an unknown string");
      location.line = static_cast<uint32_t>(columns[kLocationLine].get());
      require(location.function < catalog.strings.size(), "an unknown string");
      next = location;
    }
  }
}

}  // namespace

std::optional<Chunk> CatalogEncoder::encode_changes(Catalog& catalog) {
  Catalog::Edits edits = catalog.take_edits();
  std::vector<FrameId> edited_frames = std::move(edits.frames);
  Chunk chunk{ChunkKind::kCatalog};
  chunk.columns.push_back(encode_records(catalog, std::move(edits)));
  encode_strings(catalog, chunk);
  encode_frames(catalog, std::move(edited_frames), chunk);
  while (!chunk.columns.empty() && chunk.columns.back().empty()) chunk.columns.pop_back();
  if (chunk.columns.empty()) return std::nullopt;
  return chunk;
}

std::string CatalogEncoder::encode_records(Catalog& catalog, Catalog::Edits edits) {
  CatalogRecords records{
      .modules = new_entries(catalog.modules, modules_),
      .types = changed_entries(catalog.types, std::move(edits.types), types_),
      .processes = changed_entries(catalog.processes, std::move(edits.processes), processes_),
      .threads = changed_entries(catalog.threads, std::move(edits.threads), threads_),
      .marks = std::exchange(catalog.marks, {}),
      .test_edges = std::exchange(catalog.test_edges, {}),
      .resident = std::exchange(catalog.resident, {}),
      .stack_types = new_entries(catalog.stack_types, stack_types_),
      .allocator_calls = new_entries(catalog.allocator_calls, allocator_calls_),
      .block_sizes = new_entries(catalog.block_sizes, block_sizes_),
      .accounts = std::exchange(catalog.accounts, {}),
  };
  if (std::string settings = write_record(catalog.settings); settings != settings_) {
    records.settings.push_back(catalog.settings);
    settings_ = std::move(settings);
  }
  return write_record(records);
}

void CatalogEncoder::encode_strings(const Catalog& catalog, Chunk& chunk) {
  std::string text;
  Column lengths;
  for (; strings_ < catalog.strings.size(); ++strings_) {
    text += catalog.strings[strings_];
    lengths.put(catalog.strings[strings_].size());
  }
  chunk.columns.push_back(std::move(text));
  chunk.columns.emplace_back(lengths.bytes());
}

void CatalogEncoder::encode_frames(const Catalog& catalog, std::vector<FrameId> edited, Chunk& chunk) {
  Column columns[kFrameColumns];
  const size_t first_new = frames_;
  uint64_t last_offset = 0;
  FrameId last_named = 0;
  StringId last_function = 0;
  for (const FrameId id : ids_to_write(std::move(edited), frames_, catalog.frames.size())) {
    const Frame& frame = catalog.frames[id];
    if (id >= first_new) {
      columns[kFrameModule].put(frame.module);
      columns[kFrameOffset].put_delta(frame.offset, last_offset);
      if (frame.locations.empty()) continue;
    }
    columns[kNamedFrame].put_delta(id, last_named);
    columns[kLocationCount].put(frame.locations.size());
    for (const Location& location : frame.locations) {
      columns[kLocationFunction].put_delta(location.function, last_function);
      columns[kLocationFile].put(location.file);
      columns[kLocationLine].put(location.line);
    }
  }
  chunk.take_columns(columns);
}

void decode_catalog(const Chunk& chunk, Catalog& catalog, const Renumbering& renumbering) {
  decode_strings(chunk, catalog);
  decode_records(chunk, catalog, renumbering);
  decode_frames(chunk, catalog);
}

}  // namespace heapscope::trace
