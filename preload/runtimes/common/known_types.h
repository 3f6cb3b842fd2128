#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "protocol/events.h"
#include "system/tracer_lock.h"
#include "transport/ring_writer.h"

namespace heapscope::preload {

// Whether --refcounts was given at all.
bool wants_counts();

enum class TypeState : uint8_t {
  kUnknown,
  kNamed,
  kCounted,  // named, and --refcounts matches the name
};

// The types of one runtime whose names the recorder has. `find` takes no lock, so a signal handler may call it.
// Define one as a constinit global. A forked child keeps it, as its recorder keeps the names.
class KnownTypes {
 public:
  explicit constexpr KnownTypes(protocol::Runtime runtime) : runtime_(runtime) {}

  // A handle is any number below 2^62 except 0.
  [[gnu::always_inline]] TypeState find(uintptr_t handle) const {
    const uintptr_t table = table_.load(std::memory_order_acquire);
    if (table == 0) return TypeState::kUnknown;
    return static_cast<TypeState>(probe(table, handle).entry & kStateMask);
  }

  // Sends the name, which replaces an earlier one for this handle. Call it inside a Hook, with that hook's ring.
  // The pattern of --refcounts may leave out a module or namespace: "Oar" matches "app.Oar".
  TypeState announce(RingWriter& ring, uintptr_t handle, std::string_view name, protocol::Word function = 0);

  // Empties every runtime's table, for a new recording of this process.
  static void forget_all(const TracerLock& lock);

 private:
  using Slot = std::atomic<uintptr_t>;  // a handle above its TypeState; 0 if empty
  static constexpr int kStateBits = 2;
  static constexpr uintptr_t kStateMask = (1 << kStateBits) - 1;
  static constexpr uintptr_t kShiftMask = 63;

  struct Found {
    Slot* slot;
    uintptr_t entry;
  };

  static Slot* slots_of(uintptr_t table) { return reinterpret_cast<Slot*>(table & ~kShiftMask); }
  static uintptr_t capacity_of(uintptr_t table) { return (UINT64_MAX >> (table & kShiftMask)) + 1; }

  // The handle's slot, or the empty one where it belongs.
  [[gnu::always_inline]] static Found probe(uintptr_t table, uintptr_t handle) {
    constexpr uintptr_t kGoldenRatio = 0x9e3779b97f4a7c15;
    for (uintptr_t index = handle * kGoldenRatio >> (table & kShiftMask);;
         index = (index + 1) & (capacity_of(table) - 1)) {
      Slot* slot = slots_of(table) + index;
      const uintptr_t entry = slot->load(std::memory_order_acquire);
      if (entry >> kStateBits == handle || entry == 0) [[likely]]
        return {slot, entry};
    }
  }

  bool make_room(const TracerLock& lock);

  // The slots' address plus 64 - log2(capacity), so that one load gives both. An outgrown table stays mapped, since
  // another thread may still be reading it.
  std::atomic<uintptr_t> table_ = 0;
  uintptr_t count_ = 0;
  KnownTypes* next_in_use_ = nullptr;
  static inline KnownTypes* first_in_use_ = nullptr;
  protocol::Runtime runtime_;
};

}  // namespace heapscope::preload
