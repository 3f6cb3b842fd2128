#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/shared_memory.h"
#include "record/events/ring_event.h"
#include "record/tables/stack_tree.h"
#include "record/tables/tracked_blocks.h"
#include "support/mapped_memory.h"

namespace heapscope::record {

// Reads the rings of one process, and hands out their events in the process's order. Sequence numbers have no gaps, so
// each event goes straight to its slot in a reorder window, at a cost that does not depend on the number of threads. No
// content of the shared memory can make it fail: it reports the rings as overwritten, and reads no further.
class RingMerger {
 public:
  // `memory` maps at least the first rings of a file that is large enough for all. Stacks are added as they are read,
  // ahead of the order, so the events that name their frames go to `on_interpreted_frame` as early.
  RingMerger(MappedMemory memory, uint32_t first_sequence, StackTree& stacks,
             std::function<void(const RingEvent&)> on_interpreted_frame = nullptr);

  protocol::ProcessHeader& header() const { return *memory_.as<protocol::ProcessHeader>(); }
  protocol::RingHeader& ring_header(uint32_t ring) const {
    return *memory_.as<protocol::RingHeader>(protocol::ring_offset(ring));
  }

  // Notes how far each ring is written; `next_events` goes no further. Returns the number of unread words.
  size_t poll();

  // The next events, valid until the next call. There are none if all are read, or if the next one is not committed
  // yet. Their blocks are prefetched into the cache.
  std::span<const RingEvent> next_events(const TrackedBlocks& blocks);

  // Whether events wait behind a sequence number that a thread took, and whose event it has not committed.
  bool is_held_up() const { return !unread_.empty() || waiting_ != 0; }

  // Skips that sequence number. If its event comes after all, it is handed out at once.
  void skip_gap();

  void reply(uint32_t ring, protocol::HandoverTask task = protocol::HandoverTask::kNone);

  // Reads no more. Comes before the process is told to stop, after which it writes over events that are unread.
  void close();

  // For a process that runs on untraced: frees the rings' pages, and wakes the threads that wait for room.
  void give_memory_back();

  uint32_t next_sequence() const { return next_sequence_; }
  bool is_overwritten() const { return is_overwritten_; }

 private:
  static constexpr uint32_t kWindow = 256;

  struct Ring {
    uint32_t tail = 0;
    uint32_t head = 0;
    uint32_t published_tail = 0;
    uint32_t blocked_at = 0;  // the sequence number of the event at the tail, if that lies beyond the window
    uint32_t replies = 0;
    StackTree::Path path;
    std::array<trace::StackId, protocol::kRecentStacks> recent_stacks = {};
  };

  // An event whose stack gets its id at the end of the visit to its ring, so that the cache misses of all overlap.
  // Without a look-up, it repeats a recent stack that was still pending.
  struct PendingStack {
    RingEvent* event;
    uint32_t recent;
    std::optional<StackTree::Lookup> lookup;
  };
  static constexpr trace::StackId kPending = UINT32_MAX;

  // One visit to a ring.
  struct Reading {
    Ring& ring;
    uint32_t index;
    const protocol::Word* words;  // of the next event
    const protocol::Word* end;    // that no event may pass
    uint32_t first_sequence;
    BlockTable::Chains chains;
    PendingStack* pending_end;
    uint32_t events = 0;
    int32_t furthest = 0;  // from `first_sequence`, among those events
  };
  enum class Outcome : uint8_t { kRead, kEarly, kNonsense };

  Outcome read_event(Reading& at, protocol::Word header, protocol::EventTag kind, uint32_t length);
  bool read_stack(Reading& at, RingEvent& event, uint32_t kept, std::span<const protocol::Word> tail);
  void settle_stacks(Ring& ring, std::span<const PendingStack> pending);
  bool read_ring(uint32_t index, const TrackedBlocks& blocks);
  std::span<const RingEvent> take_in_order();
  bool publish_tail(uint32_t index);
  void give_up();

  // The event with sequence number n is at n % kWindow; the last slot is for one that comes late. Slots are never
  // cleared: one is empty if its event has an earlier number.
  std::array<RingEvent, kWindow + 1> window_;
  std::array<PendingStack, kWindow + 1> pending_stacks_;
  MappedMemory memory_;
  StackTree& stacks_;
  std::function<void(const RingEvent&)> on_interpreted_frame_;
  std::vector<Ring> rings_;
  std::vector<uint32_t> unread_;  // the rings that have unread events

  std::array<std::string, kWindow + 1> bodies_;
  uint32_t next_sequence_;
  uint32_t waiting_ = 0;      // events in the window
  uint32_t newest_sequence_;  // in the window
  bool has_late_event_ = false;
  uint64_t skipped_events_ = 0;
  bool is_overwritten_ = false;
  bool is_closed_ = false;
};

}  // namespace heapscope::record
