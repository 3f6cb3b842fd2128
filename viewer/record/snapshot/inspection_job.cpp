#include "record/snapshot/inspection_job.h"

#include <malloc.h>

#include "process/memory_group.h"
#include "snapshot/unseen_holder.h"
#include "support/error.h"
#include "support/memory_guard.h"
#include "support/parallel.h"
#include "support/units.h"

namespace heapscope::record {
namespace {

// From this size on, an inspection takes a tenth of a second or more.
constexpr size_t kManyBlocks = 1 << 18;
constexpr uint64_t kManyBytes = 512 << 20;

// The guard would stop such an inspection too, but only after a long pause for nothing.
void require_memory_for(size_t blocks) {
  const uint64_t needed = blocks * snapshot::kInspectionBytesPerBlock, available = MemoryGuard::room();
  if (needed > available) {
    throw Error("its {} blocks need {} of memory, and only {} is free", blocks, format_size(needed),
                format_size(available));
  }
}

// malloc learns to keep large blocks for reuse, which is faster but takes a fifth more, also after the snapshot.
void economise_if_room_is_short(const Capture& capture) {
  constexpr int kKeptBytes = 128 << 10;
  if (MemoryGuard::room() / 4 > capture.resident_bytes) return;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
}

// Returns false if the heap cannot be walked, and the trace has no events to take blocks from.
bool walk_heap(Capture& capture, Recording& recording, Workspace& workspace) {
  const allocators::HeapWalk walk = workspace.walk_heap(capture.process);
  bool has_blocks = true;
  recording.calls.call([&] {
    if (!walk.obstacle.empty() && recording.catalog.settings.sample_bytes != 0) {
      throw Error("{}; record without --sample", walk.obstacle);
    }
    trace::Process& process = recording.catalog.edit_process(capture.info.process);
    if (process.allocator.empty()) process.allocator = walk.allocator;
    for (const std::string& note : walk.notes) recording.catalog.add_note(capture.info.process, note);
    process.is_walked = walk.obstacle.empty();
    has_blocks = process.is_walked || !recording.catalog.settings.has_no_events;
    if (recording.catalog.settings.has_no_events) {
      process.untraced_reason = !process.is_walked && capture.info.lacks_blocks ? capture.info.omission : walk.obstacle;
    }
  });
  if (capture.resident) {
    capture.resident->layout.uses_glibc_malloc = walk.is_glibc;
    capture.resident->layout.knows_every_block = walk.obstacle.empty();
  }
  require_memory_for(capture.process.blocks.size());
  return has_blocks;
}

// A snapshot whose moment nobody chose may fall between a call of heapscope_expect_freed and the free.
void drop_recent_expectations(Capture& capture) {
  constexpr trace::Time kTimeToFree = 1'000'000'000;
  const trace::SnapshotInfo& info = capture.info;
  if (info.cause == trace::SnapshotCause::kExit || info.cause == trace::SnapshotCause::kRequest) return;
  absl::erase_if(capture.process.hints.expected_freed,
                 [&](const auto& entry) { return entry.second.time + kTimeToFree > info.time; });
}

// Nobody waits for a timed snapshot of a copy, while the service's clients would wait for a processor. When a small
// fork exits, the processors are busy with the server's next children.
bool leaves_processors_to_program(const Capture& capture) {
  return (capture.copy && capture.info.cause == trace::SnapshotCause::kTimer) ||
         (capture.process.is_exiting_fork && capture.census.most_blocks < kManyBlocks);
}

void inspect(InspectionJob& job, Recording& recording, Workspace& workspace) {
  Capture& capture = job.capture;
  const MemoryGuard guard([] { return process::free_memory_of(getpid()); });
  std::optional<SingleThreaded> alone;
  if (leaves_processors_to_program(capture)) alone.emplace();
  require_memory_for(capture.census.most_blocks);
  economise_if_room_is_short(capture);
  capture.census.fill(capture.process, recording.calls);
  drop_recent_expectations(capture);
  workspace.type_stacks();
  if (capture.resident) capture.resident->pages.wait();  // reading the process could change them
  const bool has_blocks = !capture.walks_heap || walk_heap(capture, recording, workspace);

  process::Memory& memory = *capture.process.memory;
  const bool holds_process = !capture.copy;
  snapshot::Inspection inspection = workspace.inspect(std::move(capture.process), [&] {
    // What was read of a dying process would show leaks that are not there.
    if (!memory.read_value<uint64_t>(capture.mapped_address)) {
      throw Error("{} during the snapshot", holds_process ? "the process ended" : "its frozen copy was killed");
    }
    if (holds_process) capture.info.pause = recording.now() - capture.info.time;
    job.has_read_memory = true;
    recording.calls.wake();
  });
  if (std::string& omission = capture.info.omission; !omission.empty()) {
    const trace::StringId name = workspace.mirror().catalog().intern("no known holder: " + omission);
    if (!snapshot::add_unseen_holder(inspection.snapshot, name) && !capture.info.lacks_blocks) omission.clear();
  }
  capture.info.overdue = std::move(inspection.snapshot.info.overdue);
  inspection.snapshot.info = capture.info;
  std::optional<trace::ResidentAccount> account;
  if (capture.resident) {
    capture.resident->layout.space = std::move(inspection.space);
    account = make_account(capture.info, std::move(*capture.resident), inspection.snapshot.blocks,
                           workspace.mirror().catalog());
  }

  workspace.publish();
  workspace.mirror().translate(inspection.snapshot);
  if (account) workspace.mirror().translate(*account);
  trace::PackedSnapshot packed = trace::pack_snapshot(std::exchange(inspection.snapshot, {}));
  recording.calls.call([&] {
    for (const std::string& note : inspection.notes) recording.catalog.add_note(packed.info.process, note);
    if (has_blocks) {
      recording.add_snapshot(std::move(packed), std::move(account));
    } else if (account) {
      recording.catalog.accounts.push_back(std::move(*account));
    }
    job.outcome = "";
  });
}

}  // namespace

std::string why_snapshot_failed(const std::exception& error) {
  return typeid(error) == typeid(std::bad_alloc) ? "the recorder ran out of memory for it" : error.what();
}

void InspectionJob::submit(Recording& recording) {
  const auto run = [this, &recording](Workspace& workspace) {
    try {
      inspect(*this, recording, workspace);
    } catch (const std::exception& error) {
      recording.calls.call([&] {
        has_read_memory = true;
        outcome = why_snapshot_failed(error);
      });
      throw;
    }
  };
  const bool is_long = capture.census.most_blocks >= kManyBlocks || capture.resident_bytes >= kManyBytes;
  recording.workers.submit(
      {run, capture.info.process, is_long, !capture.copy, is_long || !ends_process(capture.info.cause)});
}

}  // namespace heapscope::record
