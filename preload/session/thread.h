#pragma once

#include <atomic>
#include <cstdint>

#include "stack/stack_walker.h"
#include "system/tracer_lock.h"
#include "transport/ring_writer.h"

namespace heapscope::preload {

// The fields of any event that has a stack.
struct AnyEvent {
  static constexpr uint32_t kMaxWords = 3;
  protocol::EventTag kind;
  uint32_t words;
  protocol::Word fields[kMaxWords];
};

// Replaces StackWalker::write permanently, once the process has an interpreter whose frames belong in its stacks.
using InterpreterStackWriter = void (*)(Thread&, const AnyEvent&, const Caller&);
extern std::atomic<InterpreterStackWriter> interpreter_stack_writer;

// What a hook needs to record an event. A fork turns every Thread of the child into zeros.
struct alignas(64) Thread {
  bool ready;                         // false inside a hook; the recorder reads it to stop the thread at a safe point
  int tid;                            // 0 while no thread owns it
  Thread* inner;                      // for a signal handler that interrupts a hook
  const std::atomic<uint32_t>* gate;  // the ProcessHeader's
  RingWriter ring;
  StackWalker stack;
  Thread** owners_pointer;  // the address of its owner's current_thread
  void* interpreter_stack;  // for the InterpreterStackWriter

  template <typename Event>
  [[gnu::always_inline]] void write_with_stack(const Event& event, const Caller& caller) {
    if (const InterpreterStackWriter write = interpreter_stack_writer.load(std::memory_order_acquire)) [[unlikely]] {
      static_assert(protocol::kWordsOf<Event> <= AnyEvent::kMaxWords);
      AnyEvent any = {Event::kKind, protocol::kWordsOf<Event>};
      put_fields(any.fields, event);
      return write(*this, any, Caller(caller));  // only this path keeps them in memory
    }
    stack.write(ring, event, caller);
  }
};

// Hands out Threads, each with its ring. There is no hook late enough to see a thread end, since it may allocate
// after all its destructors, so the Threads of ended threads are collected when more are needed.
class ThreadPool {
 public:
  Thread* acquire(const TracerLock& lock);  // null after a fault

  // Whether this process is a fork of the one that filled the pool, also one that ran no fork handlers.
  bool is_inherited() const { return segment_count_ != 0 && !segments_[0].header->is_original; }
  void clear(const TracerLock& lock);

  // These two prepare a new recording of this process. The other threads must be stopped.
  bool is_any_busy() const;
  void take_back_all(const TracerLock& lock);

 private:
  struct alignas(Thread) SegmentHeader {
    bool is_original;
  };
  struct Segment {
    SegmentHeader* header;
    protocol::RingHeader* first_ring;
    uint32_t begin, end;
  };

  const Segment& segment_of(uint32_t index) const;
  Thread& at(uint32_t index) const;
  uint32_t collect();
  bool grow(const TracerLock& lock);

  Segment segments_[16] = {};
  uint32_t segment_count_ = 0;
  uint32_t capacity_ = 0;
  uint32_t opened_ = 0;  // Threads from here on were never used
  uint32_t cursor_ = 0;  // Threads before it are taken
};

extern ThreadPool thread_pool;

// How many calls of __lsan_disable have had no __lsan_enable yet. It outlasts the thread's ring, which a fork replaces.
extern HEAPSCOPE_THREAD_LOCAL uint32_t lsan_disabled_depth;

}  // namespace heapscope::preload
