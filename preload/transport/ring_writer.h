#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "platform/glibc/threads.h"
#include "protocol/shared_memory.h"
#include "system/kernel.h"

namespace heapscope::preload {

// The next sequence number of this process. It is in private memory, so a forked child knows its value at the fork.
struct alignas(64) Order {
  uint32_t next_sequence;
};
extern Order order;

// The state of the calling thread; null before its first event, and once the recorder is gone.
struct Thread;
extern HEAPSCOPE_THREAD_LOCAL Thread* current_thread;

// Copies word by word, from registers. A wider copy would read back fields that were just stored one by one, and so
// wait for every store before them, some of which are waiting for the recorder's core.
template <typename Event>
[[gnu::always_inline]] inline protocol::Word* put_fields(protocol::Word* out, const Event& event) {
#pragma GCC unroll 8
  for (uint32_t index = 0; index < protocol::kWordsOf<Event>; ++index) {
    protocol::Word word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&event) + index * sizeof word, sizeof word);
    *out++ = word;
  }
  return out;
}

// The writing end of one ring, for one thread at a time. An event is visible to the recorder when `commit` returns.
// Once the recorder is gone, events are written and dropped, so that no caller has to check.
class RingWriter {
 public:
  void open(protocol::RingHeader* ring, uint32_t capacity);

  // Room for an event, header included.
  [[gnu::always_inline]] protocol::Word* reserve(uint32_t words) {
    if (head_ + words > limit_) [[unlikely]]
      advance_limit(words);
    return ring_->data() + head_;
  }

  // The sequence number is taken last. The recorder has to wait at a number whose event is not committed yet, and this
  // keeps that window short.
  [[gnu::always_inline]] void commit(protocol::EventTag kind, uint32_t words, uint32_t kept = 0) {
    protocol::RingHeader* ring = ring_;
    protocol::Word* event = ring->data() + head_;
    const uint32_t head = head_ += words;
    const uint32_t sequence =
        __builtin_expect(is_known_to_be_single_threaded(), true)  // beside a bus lock, a jump is free
            ? increment_unshared(order.next_sequence)
            : __atomic_fetch_add(&order.next_sequence, 1, __ATOMIC_ACQ_REL);
    *event = protocol::make_header(kind, words, kept, sequence);
    ring->head.store(head, std::memory_order_release);
  }

  template <typename Event>
  [[gnu::always_inline]] void write(const Event& event) {
    static_assert(Event::kKind < protocol::EventTag::kFirstWithText);
    constexpr uint32_t kWords = protocol::kWordsOf<Event>;
    put_fields(reserve(1 + kWords) + 1, event);
    commit(Event::kKind, 1 + kWords);
  }

  template <typename Event>
  void write(const Event& event, std::string_view text) {
    static_assert(Event::kKind >= protocol::EventTag::kFirstWithText &&
                  Event::kKind < protocol::EventTag::kFirstWithStack);
    write_with_text(Event::kKind, &event, protocol::kWordsOf<Event>, text);
  }

  // After a request: waits for the recorder's next reply. Returns kNone when it is done, or gone.
  protocol::HandoverTask await_reply();

  // Returns when the recorder has dealt with every event so far.
  void sync();

 private:
  void advance_limit(uint32_t words);
  void make_room(uint32_t words);
  void write_with_text(protocol::EventTag kind, const void* fields, uint32_t field_words, std::string_view text);

  protocol::RingHeader* ring_;
  uint32_t head_, limit_, room_end_;  // positions in the ring, in ascending order
  uint32_t capacity_;
  uint32_t replies_seen_;
};

}  // namespace heapscope::preload
