#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "protocol/events.h"

// The memory that a traced process shares with the recorder: a ProcessHeader, then its rings, back to back.
// The program can scribble over all of it, so the recorder trusts no value that it reads here.
namespace heapscope::protocol {

// The smallest page of any supported kernel, and the largest.
inline constexpr size_t kPageSize = 4096, kLargestPageSize = 65536;
inline constexpr uint32_t kMaxRings = 32768;
inline constexpr uint32_t kFirstRings = 16;  // mapped from the start
inline constexpr uint32_t kMaxLoadedModules = 8192;

// One page for the whole process tree.
struct TreeHeader {
  pthread_mutex_t recorder_life;   // robust, and held permanently: the kernel marks it when the recorder dies
  std::atomic<uint32_t> doorbell;  // a futex: raised to wake the recorder
  std::atomic<uint32_t> recorder_asleep;
};

// The options of a recording that the library needs.
struct Options {
  char refcounts[256];    // a pattern of type names; empty for none
  uint64_t sample_bytes;  // 0 to record every block
  bool snapshot_at_peak;
};

enum class Fault : uint32_t {
  kNone,
  kNoMemory,
  kTooManyThreads,
  kTooManyModules,
  kNestedTooDeep,
  kForkedMidUpdate,
  kOverwritten
};

// Where the recorder may not read the process, the thread that asked for a snapshot does these tasks for it.
enum class HandoverTask : uint32_t { kNone, kStopThreads, kReadMaps, kReadMemory };

inline constexpr size_t kHandoverBytes = 1 << 20;

struct Handover {
  std::atomic<uint32_t> tasks_done;  // a futex; released after `length` and `data`
  uint64_t address;
  uint64_t length;  // asked for, then delivered; for kStopThreads, ThreadContexts, or UINT64_MAX on failure
  alignas(64) std::byte data[kHandoverBytes];
};

inline constexpr size_t kMaxHandedOverThreads = kHandoverBytes / sizeof(ThreadContext);

struct OwnRegions {
  struct Range {
    uint64_t address, size;
  };
  uint64_t count;
  Range ranges[255];
};

// The functions that a program may define for LeakSanitizer to call.
inline constexpr char kLsanDefaultSuppressions[] = "__lsan_default_suppressions";
inline constexpr char kLsanIsTurnedOff[] = "__lsan_is_turned_off";

// Their addresses in the executable's file, or 0. It exports them only if it was linked with a sanitizer, so the
// recorder finds them in its symbol table.
struct LsanCallbacks {
  uint64_t default_suppressions, is_turned_off;
};

// Not 1, so that a stray write of the program is unlikely to slow it down.
inline constexpr uint32_t kGateClosed = 0x47415445;

struct alignas(kPageSize) ProcessHeader {
  // The recorder writes these.
  uint32_t process_id;
  int32_t recorder_pid;
  std::atomic<uint32_t> stop;             // no more events are wanted
  std::atomic<uint32_t> has_frozen_copy;  // a child that exec would reveal to the program
  std::atomic<uint32_t> gate;             // 0, or kGateClosed while threads are to pause before they enter a hook
  Options options;
  LsanCallbacks lsan_callbacks;  // once the executable's ModuleLoad is dealt with

  // The process writes these.
  std::atomic<uint32_t> ring_count;
  std::atomic<Fault> fault;
  uint64_t own_regions;  // the address of the library's OwnRegions

  uint32_t module_ids[kMaxLoadedModules];  // see ModuleLoad
  Handover handover;
};

// One writer, the thread that owns it, and one reader, the recorder. Positions count words from the start of the data.
// The ring is empty when they are equal, so the writer never catches up with `tail`.
struct RingHeader {
  alignas(64) std::atomic<uint32_t> head;  // released after an event's words; acquired by the recorder

  alignas(64) std::atomic<uint32_t> tail;  // a futex; released when the words before it may be overwritten
  std::atomic<uint32_t> writer_waits;      // sequentially consistent with `tail`, so that no wake is missed
  std::atomic<uint32_t> replies;           // a futex; released after `task` and what a request produced
  HandoverTask task;

  Word* data() { return reinterpret_cast<Word*>(this + 1); }
};
static_assert(sizeof(RingHeader) == 128 && std::atomic<uint32_t>::is_always_lock_free);

// The first rings are large, so that few busy threads seldom wait; the rest are small, so that many cost little.
// Each starts on a page, so that it can be mapped without those before it.
constexpr size_t ring_offset(uint32_t index) {
  constexpr size_t kMain = 4 << 20, kLarge = 1 << 20, kSmall = 128 << 10, kLargeRings = 7;
  constexpr size_t kFirst = (sizeof(ProcessHeader) + kLargestPageSize - 1) & ~(kLargestPageSize - 1);
  if (index == 0) return kFirst;
  const size_t large = index - 1 < kLargeRings ? index - 1 : kLargeRings;
  return kFirst + kMain + large * kLarge + (index - 1 - large) * kSmall;
}
constexpr uint32_t ring_capacity(uint32_t index) {
  return (ring_offset(index + 1) - ring_offset(index) - sizeof(RingHeader)) / sizeof(Word);
}
static_assert(ring_capacity(kMaxRings - 1) > 3 * kMaxEventWords);

}  // namespace heapscope::protocol
