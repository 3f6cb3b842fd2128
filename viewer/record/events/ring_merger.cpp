#include "record/events/ring_merger.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "support/futex.h"

namespace heapscope::record {
namespace {

using protocol::EventTag;
using protocol::Word;

template <typename... Events>
constexpr auto make_field_words() {
  static_assert(sizeof...(Events) == static_cast<size_t>(EventTag::kEnd) - 1);
  std::array<uint8_t, static_cast<size_t>(EventTag::kEnd)> words = {};
  ((words[static_cast<size_t>(Events::kKind)] = protocol::kWordsOf<Events>), ...);
  return words;
}

// By kind: the words between the header and the tail.
constexpr auto kFieldWords = [] {
  using namespace protocol;
  return make_field_words<Free, ReallocBegin, ReallocFailed, ReallocToNothing, PoolFree, Unmap, Object, Fact,
                          ModuleUnload, ForkBegin, ForkEnd, ChildEnd, ExecFailed, Exit, Sync, ThreadStart, ModuleLoad,
                          TypeName, Mark, TestEdge, Note, Exec, Snapshot, Allocate, Realloc, PoolAllocate, Map, Count,
                          DeclaredCount, MemoryCall, LsanCall, LsanSuppressions, ExpectFreed, InterpretedFrame>();
}();

// The program may be writing, so each word that decides anything is read exactly once.
Word read_once(const Word* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }

// Whether it is such an event without a tail.
template <typename Fields>
bool is_plain(Word header) {
  constexpr Word kKindAndLength = protocol::make_header(static_cast<EventTag>(0xff), protocol::kMaxEventWords, 0, 0);
  return (header & kKindAndLength) == protocol::make_header(Fields::kKind, 1 + protocol::kWordsOf<Fields>, 0, 0);
}

}  // namespace

RingMerger::RingMerger(MappedMemory memory, uint32_t first_sequence, StackTree& stacks,
                       std::function<void(const RingEvent&)> on_interpreted_frame)
    : memory_(std::move(memory)),
      stacks_(stacks),
      on_interpreted_frame_(std::move(on_interpreted_frame)),
      next_sequence_(first_sequence),
      newest_sequence_(first_sequence) {
  for (RingEvent& event : window_) event.sequence = first_sequence - 1;
}

void RingMerger::give_up() {
  is_overwritten_ = true;
  close();
}

void RingMerger::close() {
  is_closed_ = true;
  unread_.clear();
  waiting_ = 0;
}

size_t RingMerger::poll() {
  if (is_closed_) return 0;
  const uint32_t count = header().ring_count.load(std::memory_order_acquire);
  if (count > protocol::kMaxRings || count < rings_.size()) return give_up(), 0;
  if (protocol::ring_offset(count) > memory_.size()) memory_.extend(protocol::ring_offset(std::bit_ceil(count)));
  rings_.resize(count);

  unread_.clear();
  size_t words = 0;
  for (uint32_t index = 0; index < count; ++index) {
    Ring& ring = rings_[index];
    ring.head = ring_header(index).head.load(std::memory_order_acquire);
    const uint32_t capacity = protocol::ring_capacity(index);
    if (ring.head >= capacity || ring_header(index).tail != ring.published_tail) return give_up(), 0;
    if (ring.head != ring.tail) unread_.push_back(index);
    if (ring_header(index).writer_waits != 0 && ring.head == ring.tail && !publish_tail(index)) return give_up(), 0;
    words += ring.head - ring.tail + (ring.head < ring.tail ? capacity : 0);
  }
  return words;
}

// Returns false if the tail was not what the recorder last wrote. The writer's next event mends an overwritten head,
// so the tail may be the only sign that the ring was overwritten, and that the writer has misjudged its room.
bool RingMerger::publish_tail(uint32_t index) {
  protocol::RingHeader& shared = ring_header(index);
  Ring& ring = rings_[index];
  const bool is_intact = shared.tail.exchange(ring.tail) == std::exchange(ring.published_tail, ring.tail);
  if (shared.writer_waits != 0) {
    shared.writer_waits = 0;
    futex_wake(shared.tail);
  }
  return is_intact;
}

// Returns false for a stack that makes no sense.
[[gnu::always_inline]] inline bool RingMerger::read_stack(Reading& at, RingEvent& event, uint32_t kept,
                                                          std::span<const Word> tail) {
  if (tail.empty()) {
    const uint32_t recent = kept % protocol::kRecentStacks;
    event.stack = kept >= protocol::kKeptOfRecent ? at.ring.recent_stacks[recent] : 0;
    if (event.stack == kPending) [[unlikely]]
      *at.pending_end++ = {&event, recent};
    return true;
  }
  if (kept > at.ring.path.depth() || kept + tail.size() - 1 > protocol::kMaxStackDepth) return false;
  const uint32_t recent = read_once(tail.data()) % protocol::kRecentStacks;
  *at.pending_end++ = {&event, recent, stacks_.start_lookup(at.ring.path, kept, tail.subspan(1))};
  at.ring.recent_stacks[recent] = kPending;
  return true;
}

void RingMerger::settle_stacks(Ring& ring, std::span<const PendingStack> pending) {
  for (const PendingStack& stack : pending) {
    if (stack.lookup) stacks_.advance_lookup(*stack.lookup);
  }
  for (const auto& [event, recent, lookup] : pending) {
    if (lookup) ring.recent_stacks[recent] = stacks_.finish_lookup(ring.path, *lookup);
    event->stack = ring.recent_stacks[recent];
  }
}

// `kind` and `length` are the header's. They are passed separately so that, where they are constants, the compiler
// removes most of this function.
[[gnu::always_inline]] inline RingMerger::Outcome RingMerger::read_event(Reading& at, Word header, EventTag kind,
                                                                         uint32_t length) {
  if (kind >= EventTag::kEnd) return Outcome::kNonsense;
  const uint32_t field_words = kFieldWords[static_cast<size_t>(kind)], sequence = protocol::sequence_of(header);
  if (length <= field_words || at.words + length > at.end) [[unlikely]]
    return Outcome::kNonsense;

  uint32_t slot = sequence % kWindow;
  if (sequence - at.first_sequence >= kWindow) [[unlikely]] {
    at.ring.blocked_at = sequence;
    if (static_cast<int32_t>(sequence - at.first_sequence) > 0 || has_late_event_) return Outcome::kEarly;
    if (skipped_events_-- == 0) return Outcome::kNonsense;
    slot = kWindow;
    has_late_event_ = true;
  }
  RingEvent& event = window_[slot];
  if (event.sequence == sequence) [[unlikely]]
    return Outcome::kNonsense;
  at.furthest = std::max(at.furthest, static_cast<int32_t>(sequence - at.first_sequence));
  event.kind = kind;
  event.ring = at.index;
  event.sequence = sequence;
  // A ring's last word is never part of an event, so there is a second word whatever the length.
  const Word* const fields = at.words + 1;
  const Word address = event.words[0] = read_once(fields);
  __builtin_prefetch(&at.chains.of(address & protocol::kAddressMask), 1);
  if (kind >= EventTag::kFirstWithText && kind < EventTag::kFirstWithStack) [[unlikely]] {
    event.body = &bodies_[slot].assign(reinterpret_cast<const char*>(fields), (length - 1) * sizeof(Word));
    if (kind == EventTag::kInterpretedFrame && on_interpreted_frame_) on_interpreted_frame_(event);
  } else {
    for (uint32_t i = 1; i < field_words; ++i) event.words[i] = read_once(fields + i);
  }
  if (kind >= EventTag::kFirstWithStack &&
      !read_stack(at, event, protocol::kept_of(header), {fields + field_words, length - 1 - field_words})) {
    return Outcome::kNonsense;
  }
  at.words += length;
  ++at.events;
  return Outcome::kRead;
}

// Returns false for a ring that makes no sense.
bool RingMerger::read_ring(uint32_t index, const TrackedBlocks& blocks) {
  Ring& ring = rings_[index];
  const Word* const data = ring_header(index).data();
  const Word* const head = data + ring.head;
  const uint32_t capacity = protocol::ring_capacity(index);
  Reading at = {ring,
                index,
                data + ring.tail,
                ring.head >= ring.tail ? head : data + capacity - 1,
                next_sequence_,
                blocks.own().chains(),
                pending_stacks_.data()};
  for (Outcome outcome = Outcome::kRead; at.words != head && outcome == Outcome::kRead;) {
    __builtin_prefetch(at.words + 192);
    const Word header = read_once(at.words);
    if (is_plain<protocol::Free>(header)) {
      outcome = read_event(at, header, EventTag::kFree, 1 + protocol::kWordsOf<protocol::Free>);
    } else if (is_plain<protocol::Allocate>(header)) {
      outcome = read_event(at, header, EventTag::kAllocate, 1 + protocol::kWordsOf<protocol::Allocate>);
    } else if (is_plain<protocol::ReallocBegin>(header)) {
      outcome = read_event(at, header, EventTag::kReallocBegin, 1 + protocol::kWordsOf<protocol::ReallocBegin>);
    } else if (is_plain<protocol::Realloc>(header)) {
      outcome = read_event(at, header, EventTag::kRealloc, 1 + protocol::kWordsOf<protocol::Realloc>);
    } else if (is_plain<protocol::Count>(header)) {
      outcome = read_event(at, header, EventTag::kCount, 1 + protocol::kWordsOf<protocol::Count>);
    } else if (protocol::kind_of(header) != EventTag::kWrap) {
      outcome = read_event(at, header, protocol::kind_of(header), protocol::length_of(header));
    } else {
      if (protocol::length_of(header) != 1 || head > at.words) return false;
      at.words = data;
      at.end = head;
    }
    if (outcome == Outcome::kNonsense) return false;
  }
  settle_stacks(ring, {pending_stacks_.data(), at.pending_end});
  waiting_ += at.events;
  newest_sequence_ = next_sequence_ + std::max(at.furthest, static_cast<int32_t>(newest_sequence_ - next_sequence_));
  ring.tail = at.words - data;
  // The writer reads the tail's cache line, so it is written in large steps, and when there is no more to read.
  if (ring.tail == ring.head || ring.tail - ring.published_tail > capacity / 4) return publish_tail(index);
  return true;
}

// The events from the next one on, up to a gap or the end of the window.
std::span<const RingEvent> RingMerger::take_in_order() {
  const uint32_t first = next_sequence_ % kWindow, most = std::min(waiting_, kWindow - first);
  const bool has_gap = newest_sequence_ - next_sequence_ + 1 != waiting_;
  uint32_t count = has_gap ? 0 : most;
  while (count < most && window_[first + count].sequence == next_sequence_ + count) ++count;
  next_sequence_ += count;
  return {&window_[first], count};
}

std::span<const RingEvent> RingMerger::next_events(const TrackedBlocks& blocks) {
  for (size_t i = 0; i < unread_.size();) {
    const Ring& ring = rings_[unread_[i]];
    if (!read_ring(unread_[i], blocks)) return give_up(), std::span<const RingEvent>();
    if (ring.tail != ring.head) {
      ++i;
      continue;
    }
    unread_[i] = unread_.back();
    unread_.pop_back();
  }
  if (waiting_ == 0) return {};

  const std::span<const RingEvent> events =
      std::exchange(has_late_event_, false) ? std::span(window_).last(1) : take_in_order();
  waiting_ -= events.size();
  if (blocks.own().is_large()) {
    for (const RingEvent& event : events) blocks.own().prefetch_block(event.words[0] & protocol::kAddressMask);
  }
  return events;
}

void RingMerger::skip_gap() {
  uint32_t gap = waiting_ != 0 ? 1 : INT32_MAX;
  for (const uint32_t index : unread_) gap = std::min(gap, rings_[index].blocked_at - next_sequence_);
  next_sequence_ += gap;
  skipped_events_ += gap;
  if (skipped_events_ > protocol::kMaxRings) give_up();  // a thread leaves one gap at most
}

void RingMerger::give_memory_back() {
  for (uint32_t ring = 0; ring < rings_.size(); ++ring) {
    futex_wake(ring_header(ring).tail);
    futex_wake(ring_header(ring).replies);
  }
  madvise(&ring_header(0), memory_.size() - protocol::ring_offset(0), MADV_REMOVE);
}

void RingMerger::reply(uint32_t ring, protocol::HandoverTask task) {
  protocol::RingHeader& shared = ring_header(ring);
  shared.task = task;
  shared.replies.store(++rings_[ring].replies, std::memory_order_release);
  futex_wake(shared.replies);
}

}  // namespace heapscope::record
