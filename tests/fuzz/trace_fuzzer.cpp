// Reads any file as a trace. It has to be refused with an Error, or to yield only ids that are valid in its catalog.
#include <sys/mman.h>

#include <cstdlib>
#include <random>

#include "support/error.h"
#include "trace/file/chunk_input.h"
#include "trace/file/chunk_output.h"
#include "trace/reader.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace heapscope::trace {
namespace {

void insist(bool holds) {
  if (!holds) std::abort();
}

struct MemoryFile {
  MemoryFile(const uint8_t* data, size_t size) { insist(write(file.get(), data, size) == static_cast<ssize_t>(size)); }

  const Descriptor file{memfd_create("trace", 0)};
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
};

void check_catalog(const Reader& reader) {
  const Catalog& catalog = reader.catalog();
  for (const Frame& frame : catalog.frames) {
    insist(frame.module < catalog.modules.size());
    for (const Location& place : frame.locations) insist(std::max(place.function, place.file) < catalog.strings.size());
  }
  for (StackId id = 1; id < catalog.stacks.size(); ++id) {
    insist(catalog.stacks[id].caller < id && catalog.stacks[id].frame < catalog.frames.size());
  }
  for (const Thread& thread : catalog.threads) insist(thread.process < catalog.processes.size());
  for (const Mark& mark : catalog.marks) {
    insist(mark.process < catalog.processes.size() && mark.event_index <= reader.totals().events);
  }
}

void check_snapshot(const Catalog& catalog, const Snapshot& snapshot) {
  insist(snapshot.info.process < catalog.processes.size() && snapshot.first_edge.size() == snapshot.node_count() + 1);
  for (const Block& block : snapshot.blocks) {
    insist(block.stack < catalog.stacks.size() && block.type < catalog.types.size());
  }
  for (const Counts& counts : snapshot.counts) insist(counts.node < snapshot.blocks.size());
  for (NodeId node = 0; node < snapshot.node_count(); ++node) {
    for (const Edge& edge : snapshot.edges_of(node)) {
      insist(edge.to < snapshot.blocks.size() && edge.field < catalog.strings.size());
    }
  }
}

void check_events(const Reader& reader) {
  const Catalog& catalog = reader.catalog();
  Time time = 0;
  reader.replay([&](std::span<const Event> batch, uint64_t first_index) {
    insist(first_index + batch.size() <= reader.totals().events);
    for (const Event& event : batch) {
      insist(event.process < catalog.processes.size() && std::exchange(time, event.time) <= event.time);
      insist(event.born <= event.time && event.time <= reader.duration());
      if (event.kind == EventKind::kProcessEnd) continue;
      insist(event.thread < catalog.threads.size() && event.stack < catalog.stacks.size());
      insist(event.type < catalog.types.size() && event.block < reader.totals().allocations);
    }
    return true;
  });
}

void check_folded_past(const Reader& reader) {
  const Catalog& catalog = reader.catalog();
  for (const FoldedCell& cell : reader.load_folded_cells()) {
    insist(cell.thread < catalog.threads.size() && cell.stack < catalog.stacks.size());
    insist(cell.type < catalog.types.size() && cell.born <= cell.until);
    insist(cell.until + size_t{1} < reader.folded_moments().size());
  }
}

void mutate_bytes(std::string& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

// Checksums and compression would stop nearly every plain mutation, so this one works behind them.
size_t mutate_chunk(uint8_t* data, size_t size, size_t most, std::minstd_rand& random) {
  std::vector<std::pair<ChunkKind, std::string>> chunks;
  ChunkInput(MemoryFile(data, size).path).scan([&](const ChunkPlace& place, std::string_view payload) {
    chunks.emplace_back(place.header.kind, payload);
  });
  if (chunks.empty()) return 0;

  auto& [kind, payload] = chunks[random() % chunks.size()];
  if (const unsigned choice = random() % 20; choice == 0) {
    kind = static_cast<ChunkKind>(random() % 16);
  } else if (choice == 1) {
    std::tie(kind, payload) = chunks[random() % chunks.size()];
  } else if (choice == 2) {
    mutate_bytes(payload);
  } else {
    Chunk chunk = unpack_payload(kind, payload);
    const size_t part = random() % (chunk.columns.size() + 1);
    mutate_bytes(part < chunk.columns.size() ? chunk.columns[part] : chunk.head);
    payload = pack_payload(chunk);
  }

  const MemoryFile result(data, 0);
  ChunkOutput output(Descriptor(dup(result.file.get())));
  for (const auto& chunk : chunks) output.append_payload(chunk.first, chunk.second);
  return pread(result.file.get(), data, most, 0);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  try {
    if (const size_t mutated = random() % 50 == 0 ? 0 : mutate_chunk(data, size, most, random)) return mutated;
  } catch (const std::exception&) {
    // What does not parse gets a plain mutation.
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const Reader reader(MemoryFile(data, size).path);
    check_catalog(reader);
    for (size_t index = 0; index < reader.snapshots().size(); ++index) {
      check_snapshot(reader.catalog(), reader.load_snapshot(index));
    }
    check_events(reader);
    check_folded_past(reader);
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}

}  // namespace heapscope::trace
