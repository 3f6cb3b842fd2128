#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>
#include <optional>

#include "random_trace.h"
#include "support/catch.h"
#include "support/error.h"
#include "trace/amend.h"
#include "trace/codec/event_summary.h"
#include "trace/codec/snapshot_records.h"
#include "trace/file/chunk_input.h"
#include "trace/file/chunk_output.h"

namespace heapscope::trace {
namespace {

bool has_text(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string refusal_of(const std::string& path) {
  return refusal_of([&] { const Reader reader(path); });
}

// Returns how many events could be read, all of them right.
size_t check_damaged(const test::RandomTrace& written, const std::string& bytes) {
  const std::string path = written.builder.scratch.write("damaged", bytes);
  std::optional<Reader> reader;
  if (const std::string refusal = refusal_of([&] { reader.emplace(path); }); !refusal.empty()) {
    REQUIRE(has_text(refusal, path));
    REQUIRE((has_text(refusal, "offset") || has_text(refusal, "version") || bytes.empty()));
    return 0;
  }
  REQUIRE(has_text(reader->incomplete_reason(), "offset"));

  // What named a block may be among the lost.
  const std::vector<Event> events = test::events_of(*reader);
  REQUIRE(events.size() == reader->totals().events);
  REQUIRE(test::first_difference(events, written.events, false) == events.size());
  for (size_t index = 0; index < reader->snapshots().size(); ++index) {
    REQUIRE(test::same_snapshot(reader->load_snapshot(index), written.snapshots.at(index)));
  }
  for (const Mark& mark : reader->catalog().marks) REQUIRE(mark.event_index <= events.size());
  return events.size();
}

std::vector<Chunk> chunks_of(const std::string& path) {
  std::vector<Chunk> chunks;
  ChunkInput(path).scan([&](const ChunkPlace& place, std::string_view payload) {
    chunks.push_back(unpack_payload(place.header.kind, payload));
  });
  return chunks;
}

ChunkOutput output_to(const std::string& path) {
  return ChunkOutput(Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)));
}

}  // namespace

TEST_CASE("opening a long trace passes over old events, whose damage shows when they are needed") {
  const test::Scratch scratch;
  const std::string path = scratch / "long";
  ChunkOutput output = output_to(path);
  uint64_t end_of_events = 0;
  for (const Chunk& chunk : chunks_of(test::source_path("tests/traces/version-2.heapscope"))) {
    if (chunk.kind == ChunkKind::kEnd) output.append({static_cast<ChunkKind>(99), std::string(65 << 20, 'x')});
    output.append(chunk);
    if (chunk.kind == ChunkKind::kEvents && end_of_events == 0) end_of_events = output.size();
  }
  REQUIRE(pwrite(output.file().get(), "damage", 6, static_cast<off_t>(end_of_events) - 6) == 6);

  const Reader reader(path);
  CHECK(reader.totals().events == 4891);
  CHECK(has_text(refusal_of([&] { test::events_of(reader); }), "is damaged there"));
}

TEST_CASE("a truncated trace opens up to the cut, and says so") {
  const test::RandomTrace written(7, 1200);
  const std::string whole = test::read_file(written.builder.path);
  size_t most = 0;
  for (size_t size = 0; size < whole.size(); size += size < 40 || size + 40 > whole.size() ? 1 : 7) {
    CAPTURE(size);
    const size_t count = check_damaged(written, whole.substr(0, size));
    REQUIRE(count >= most);
    most = count;
  }
  CHECK(most == written.events.size());
}

TEST_CASE("no flipped bit goes unnoticed") {
  const test::RandomTrace written(7, 1200);
  const std::string whole = test::read_file(written.builder.path);
  for (size_t offset = 0; offset < whole.size(); offset += offset < 40 || offset + 40 > whole.size() ? 1 : 5) {
    CAPTURE(offset);
    std::string bytes = whole;
    bytes[offset] ^= static_cast<char>(1 << offset % 8);
    check_damaged(written, bytes);
  }
}

TEST_CASE("a chunk that is dropped or repeated, or data after the end, is noticed") {
  const test::RandomTrace written(7, 1200);
  const std::string whole = test::read_file(written.builder.path);
  ChunkInput(written.builder.path).scan([&](const ChunkPlace& place, std::string_view payload) {
    const size_t size = sizeof(ChunkHeader) + payload.size();
    check_damaged(written, std::string(whole).erase(place.offset, size));
    check_damaged(written, std::string(whole).insert(place.offset, whole.substr(place.offset, size)));
  });
  CHECK(check_damaged(written, whole + whole) == written.events.size());
}

TEST_CASE("a file that changes after it was opened is not misread") {
  const test::RandomTrace written(7, 1200);
  const Reader reader(written.builder.path);
  test::write_file(written.builder.path, test::read_file(test::RandomTrace(8, 1200).builder.path));
  CHECK(has_text(refusal_of([&] { test::events_of(reader); }), "changed at offset"));
}

TEST_CASE("what is no trace is refused in one line") {
  const test::Scratch scratch;
  CHECK(has_text(refusal_of(scratch / "missing"), "No such file"));
  CHECK(has_text(refusal_of(scratch.path()), "folder"));
  CHECK(has_text(refusal_of(scratch.write("empty", "")), "empty"));
  CHECK(has_text(refusal_of(scratch.write("text", "The quick brown fox jumps over it.")), "not a heapscope trace"));
  REQUIRE(mkfifo((scratch / "pipe").c_str(), 0600) == 0);
  CHECK(has_text(refusal_of(scratch / "pipe"), "regular file"));
}

TEST_CASE("a newer version of the format is refused by name") {
  test::TraceBuilder builder;
  std::string bytes = test::read_file(builder.finish());
  bytes[offsetof(FileHeader, version)] = 9;
  CHECK(has_text(refusal_of(builder.scratch.write("newer", bytes)), "format version 9"));
}

TEST_CASE("the edges of version 1 get their flags from their fields, also after an amendment") {
  test::TraceBuilder builder;
  Snapshot snapshot{.blocks = {{}}, .first_edge = {0, 4}};
  for (const char* field : {"keeper", "crew[0].boss", "on_click captures self", "[3] captures self"}) {
    snapshot.edges.push_back({0, builder.catalog.intern(field), 0});
  }
  builder.add_snapshot(snapshot);
  const auto flags_in = [](const std::string& path) {
    std::vector<int> flags;
    for (const Edge& edge : Reader(path).load_snapshot(0).edges) flags.push_back(edge.flags);
    return flags;
  };
  std::string bytes = test::read_file(builder.finish());
  CHECK(flags_in(builder.path) == std::vector{0, 0, 0, 0});

  bytes[offsetof(FileHeader, version)] = 1;
  const std::string old = builder.scratch.write("old", bytes);
  CHECK(flags_in(old) == std::vector<int>{0, kElement, kCapture, kElement | kCapture});

  const std::string amended = builder.scratch / "amended";
  amend_catalog(old, Descriptor(open(amended.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), [](Catalog&) {});
  CHECK(flags_in(amended) == flags_in(old));
}

TEST_CASE("chunks, columns and fields of a later release are passed over") {
  const test::RandomTrace written(7, 1200);
  const std::string path = written.builder.scratch / "later";
  ChunkOutput output = output_to(path);
  for (Chunk chunk : chunks_of(written.builder.path)) {
    output.append({ChunkKind{1000}, "head", {"column"}});
    protozero::pbf_writer(chunk.head).add_string(1000, "field");
    chunk.columns.resize(50);
    chunk.columns.emplace_back("column");
    output.append(chunk);
  }
  const Reader reader(path);
  CHECK(reader.incomplete_reason().empty());
  CHECK(test::first_difference(test::events_of(reader), written.events) == written.events.size());
}

TEST_CASE("no event names a block beyond the total that the trace declares") {
  const test::RandomTrace written(7, 1200);
  std::vector<Chunk> chunks = chunks_of(written.builder.path);
  const auto last =
      std::find_if(chunks.rbegin(), chunks.rend(), [](const Chunk& chunk) { return chunk.kind == ChunkKind::kEvents; });
  auto summary = read_record<EventSummary>(last->head);
  summary.tree.allocations = GENERATE_COPY(uint64_t{1}, summary.tree.allocations - 1);
  last->head = write_record(summary);
  const std::string path = written.builder.scratch / "understated";
  ChunkOutput output = output_to(path);
  for (const Chunk& chunk : chunks) output.append(chunk);

  BlockNumber highest = 0;
  const std::string refusal = refusal_of([&] {
    Reader(path).replay([&](std::span<const Event> batch, uint64_t) {
      for (const Event& event : batch) highest = std::max(highest, event.block);
      return true;
    });
  });
  CHECK(has_text(refusal, "malformed"));
  CHECK(highest < summary.tree.allocations);
}

TEST_CASE("declared sizes are checked before memory is reserved") {
  test::TraceBuilder builder;
  const std::string path = builder.scratch / "huge";
  ChunkOutput output = output_to(path);
  output.append(chunks_of(builder.finish()).at(0));

  SECTION("of a snapshot") {
    output.append({ChunkKind::kSnapshot, write_record(SnapshotHead{.blocks = 4'000'000'000, .edges = 1ULL << 50})});
    CHECK(has_text(refusal_of([&] { Reader(path).load_snapshot(0); }), "impossible size"));
  }
  SECTION("of a column") {
    // A zstd frame that declares a terabyte and holds one empty block.
    const std::string frame("\x28\xb5\x2f\xfd\xc0\x00\x00\x00\x00\x00\x00\x01\x00\x00\x01\x00\x00", 17);
    std::string payload = pack_payload({});
    protozero::pbf_writer(payload).add_string(kCompressedColumnField, frame);
    output.append_payload(ChunkKind::kStacks, payload);
    CHECK(has_text(refusal_of(path), "impossible size"));
  }
}

}  // namespace heapscope::trace
