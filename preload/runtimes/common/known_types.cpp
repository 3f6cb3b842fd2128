#include "runtimes/common/known_types.h"

#include <span>
#include <utility>

#include "common/glob.h"
#include "system/own_memory.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

bool is_counted_type(std::string_view name) {
  return wants_counts() && protocol::matches_type_name(recorder_link.options().refcounts, name);
}

}  // namespace

bool wants_counts() { return recorder_link.options().refcounts[0] != '\0'; }

// Keeps a table at most a quarter full, so that nearly every search ends at its first slot.
bool KnownTypes::make_room(const TracerLock& lock) {
  constexpr uintptr_t kFirstShift = 64 - 10;
  const uintptr_t old_table = table_.load(std::memory_order_relaxed);
  const uintptr_t old_capacity = old_table != 0 ? capacity_of(old_table) : 0;
  if (count_ < old_capacity / 4) return true;
  const uintptr_t shift = old_table != 0 ? (old_table & kShiftMask) - 2 : kFirstShift;
  void* slots = map_own(capacity_of(shift) * sizeof(Slot), lock);
  if (slots == nullptr) return false;
  if (old_table == 0) next_in_use_ = std::exchange(first_in_use_, this);
  const uintptr_t table = reinterpret_cast<uintptr_t>(slots) | shift;
  for (uintptr_t index = 0; index < old_capacity; ++index) {
    if (const uintptr_t entry = slots_of(old_table)[index]) probe(table, entry >> kStateBits).slot->store(entry);
  }
  table_.store(table, std::memory_order_release);
  return true;
}

// The name's event takes its sequence number before another thread can find the handle, and no fork comes in between.
TypeState KnownTypes::announce(RingWriter& ring, uintptr_t handle, std::string_view name, protocol::Word function) {
  const TracerLock lock;
  ring.write(protocol::TypeName{runtime_, handle, function}, name);
  const TypeState state = is_counted_type(name) ? TypeState::kCounted : TypeState::kNamed;
  if (make_room(lock)) {
    const Found found = probe(table_.load(std::memory_order_relaxed), handle);
    if (found.entry == 0) ++count_;
    found.slot->store(handle << kStateBits | static_cast<uintptr_t>(state), std::memory_order_release);
  }
  return state;
}

void KnownTypes::forget_all(const TracerLock& /*lock*/) {
  for (KnownTypes* types = first_in_use_; types != nullptr; types = types->next_in_use_) {
    const uintptr_t table = types->table_.load(std::memory_order_relaxed);
    for (Slot& slot : std::span(slots_of(table), capacity_of(table))) slot = 0;
    types->count_ = 0;
  }
}

}  // namespace heapscope::preload
