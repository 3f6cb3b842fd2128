#include "session/thread.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "platform/glibc/threads.h"
#include "system/own_memory.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

// The child of a vfork runs as its parent's thread, so a Thread must not be registered under its short-lived id.
int owning_tid() {
  const long tid = system_call(SYS_gettid);
  if (tid > 0 && system_call(SYS_getpid) == recorder_link.pid()) return static_cast<int>(tid);
  const int noted = noted_tid();
  return noted != 0 ? noted : recorder_link.pid();
}

}  // namespace

constinit ThreadPool thread_pool;
constinit std::atomic<InterpreterStackWriter> interpreter_stack_writer;
HEAPSCOPE_THREAD_LOCAL uint32_t lsan_disabled_depth;

const ThreadPool::Segment& ThreadPool::segment_of(uint32_t index) const {
  const Segment* segment = segments_;
  while (index >= segment->end) ++segment;
  return *segment;
}

Thread& ThreadPool::at(uint32_t index) const {
  const Segment& segment = segment_of(index);
  return reinterpret_cast<Thread*>(segment.header + 1)[index - segment.begin];
}

uint32_t ThreadPool::collect() {
  uint32_t freed = 0;
  for (uint32_t index = 0; index < opened_; ++index) {
    Thread& thread = at(index);
    if (system_call(SYS_tgkill, recorder_link.pid(), thread.tid, 0) != -ESRCH) continue;
    thread.tid = 0;
    thread.ready = true;
    ++freed;
  }
  cursor_ = 0;
  return freed;
}

bool ThreadPool::grow(const TracerLock& lock) {
  const uint32_t end = capacity_ == 0 ? protocol::kFirstRings : 2 * capacity_;
  if (end > protocol::kMaxRings) return false;
  const size_t size = sizeof(SegmentHeader) + (end - capacity_) * sizeof(Thread);
  auto* header = static_cast<SegmentHeader*>(map_own(size, lock));
  if (header == nullptr) return false;
  protocol::RingHeader* first_ring = recorder_link.map_rings(capacity_, end, lock);
  if (first_ring == nullptr) {
    unmap_own(header, lock);
    return false;
  }
  system_call(SYS_madvise, header, size, MADV_WIPEONFORK);
  header->is_original = true;
  segments_[segment_count_++] = {header, first_ring, capacity_, end};
  capacity_ = end;
  return true;
}

Thread* ThreadPool::acquire(const TracerLock& lock) {
  while (cursor_ < opened_ && at(cursor_).tid != 0) ++cursor_;
  if (cursor_ == capacity_) {
    // Growing unless a good part was freed keeps the cost of collecting constant for each thread.
    const uint32_t freed = collect();
    if (freed <= capacity_ / 4 && !grow(lock) && freed == 0) {
      recorder_link.give_up(capacity_ == protocol::kMaxRings ? protocol::Fault::kTooManyThreads
                                                             : protocol::Fault::kNoMemory);
      return nullptr;
    }
    return acquire(lock);
  }
  const uint32_t index = cursor_++;
  Thread& thread = at(index);
  if (index == opened_) {
    const Segment& segment = segment_of(index);
    const size_t offset = protocol::ring_offset(index) - protocol::ring_offset(segment.begin);
    thread.ring.open(reinterpret_cast<protocol::RingHeader*>(reinterpret_cast<char*>(segment.first_ring) + offset),
                     protocol::ring_capacity(index));
    recorder_link.header().ring_count.store(++opened_, std::memory_order_release);
  }
  thread.tid = owning_tid();
  thread.inner = nullptr;
  thread.gate = &recorder_link.header().gate;
  thread.owners_pointer = &current_thread;
  thread.stack.forget();
  char name[17] = {};
  system_call(SYS_prctl, PR_GET_NAME, name);
  thread.ring.write(protocol::ThreadStart{static_cast<protocol::Word>(thread.tid), thread_pointer(),
                                          reinterpret_cast<uintptr_t>(&thread.ready)},
                    name);
  if (lsan_disabled_depth != 0) thread.ring.write(protocol::LsanCall{protocol::LsanFunction::kDisable});
  thread.ready = true;
  return &thread;
}

bool ThreadPool::is_any_busy() const {
  for (uint32_t index = 0; index < opened_; ++index) {
    const Thread& thread = at(index);
    if (!thread.ready && system_call(SYS_tgkill, recorder_link.pid(), thread.tid, 0) == 0) return true;
  }
  return false;
}

void ThreadPool::take_back_all(const TracerLock& lock) {
  for (uint32_t index = 0; index < opened_; ++index) {
    Thread** const pointer = at(index).owners_pointer;  // its thread may have ended
    if (is_readable(reinterpret_cast<uintptr_t>(pointer)) && *pointer == &at(index)) *pointer = nullptr;
  }
  current_thread = nullptr;
  clear(lock);
}

void ThreadPool::clear(const TracerLock& lock) {
  for (uint32_t i = 0; i < segment_count_; ++i) unmap_own(segments_[i].header, lock);
  *this = {};
}

}  // namespace heapscope::preload
