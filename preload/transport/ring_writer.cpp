#include "transport/ring_writer.h"

#include <algorithm>

#include "system/kernel.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

constexpr timespec kLifeCheckInterval = microseconds(100'000);

}  // namespace

Order order;
HEAPSCOPE_THREAD_LOCAL Thread* current_thread;

void RingWriter::open(protocol::RingHeader* ring, uint32_t capacity) {
  ring_ = ring;
  capacity_ = capacity;
  head_ = limit_ = room_end_ = 0;
}

// The recorder's core was the last to read the ring's cache lines. Taking them back one by one, as events reach them,
// would cost more than the events do; a burst of stores takes many at once. A prefetch for writing does much less well.
void RingWriter::advance_limit(uint32_t words) {
  constexpr uint32_t kStretchWords = 512, kLineWords = 8;
  if (head_ + words > room_end_) make_room(words);
  limit_ = std::min(room_end_, head_ + std::max(words, kStretchWords));
  volatile protocol::Word* const data = ring_->data();
  for (uint32_t line = head_; line < limit_; line += kLineWords) data[line] = 0;
}

void RingWriter::make_room(uint32_t words) {
  while (recorder_link.check_up()) {
    const uint32_t tail = std::min(ring_->tail.load(std::memory_order_acquire), capacity_);
    // One word always stays free: at the end for a wrap, and before the tail to tell full from empty.
    const uint32_t room = (tail > head_ ? tail : capacity_) - head_ - 1;
    if (room >= words) {
      // Coming back after a quarter of the ring lets the recorder be woken before the ring is full.
      const uint32_t unread = tail > head_ ? capacity_ - tail + head_ : head_ - tail;
      if (unread >= capacity_ / 4) recorder_link.wake_recorder();
      room_end_ = head_ + std::min(room, std::max(words, capacity_ / 4));
      return;
    }
    if (tail <= head_ && tail != 0) {
      ring_->data()[head_] = protocol::make_header(protocol::EventTag::kWrap, 1, 0, 0);
      head_ = 0;
      ring_->head.store(0, std::memory_order_release);
      continue;
    }
    ring_->writer_waits = 1;
    recorder_link.wake_recorder();
    futex_wait(ring_->tail, tail, kLifeCheckInterval);
  }
  current_thread = nullptr;
  head_ = 0;
  room_end_ = words;
}

void RingWriter::write_with_text(protocol::EventTag kind, const void* fields, uint32_t field_words,
                                 std::string_view text) {
  const size_t length = std::min(text.size(), protocol::kMaxTextBytes);
  const uint32_t words = 1 + field_words + length / sizeof(protocol::Word) + 1;
  protocol::Word* event = reserve(words);
  event[words - 1] = 0;
  std::memcpy(event + 1, fields, field_words * sizeof(protocol::Word));
  std::copy_n(text.data(), length, reinterpret_cast<char*>(event + 1 + field_words));
  commit(kind, words);
}

protocol::HandoverTask RingWriter::await_reply() {
  recorder_link.wake_recorder();
  while (recorder_link.check_up()) {
    const uint32_t replies = ring_->replies.load(std::memory_order_acquire);
    if (replies != replies_seen_) {
      replies_seen_ = replies;
      return ring_->task;
    }
    futex_wait(ring_->replies, replies, kLifeCheckInterval);
  }
  return protocol::HandoverTask::kNone;
}

void RingWriter::sync() {
  write(protocol::Sync{});
  await_reply();
}

}  // namespace heapscope::preload
