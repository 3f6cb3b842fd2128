#include "hooks/allocation.h"

#include <algorithm>

#include "hooks/stale_pointers.h"
#include "hooks/table.h"

namespace heapscope::preload {
namespace {

struct Usable {
  size_t size;
  bool is_own_mapping;  // and so fresh
};

[[gnu::always_inline]] inline Usable usable_part(void* block, size_t requested) {
  if (next.is_glibc) [[likely]] {
    constexpr size_t kFlags = 7, kMapped = 2;
    const size_t header = static_cast<const size_t*>(block)[-1];
    const bool is_mapped = (header & kMapped) != 0;
    return {(header & ~kFlags) - (is_mapped ? 16 : 8), is_mapped};
  }
  return {next.usable_size != nullptr ? std::max(next.usable_size(block), requested) : requested, false};
}

[[gnu::noinline]] void notice_loaded_modules(Thread& thread) { modules.catch_up(thread.ring, TracerLock()); }

}  // namespace

void record_allocation(Thread& thread, const Caller& caller, void* block, size_t size, Contents contents) {
  const Usable usable = usable_part(block, size);
  if (contents == Contents::kStale && !usable.is_own_mapping) {
    clear_stale_pointers(static_cast<char*>(block), usable.size);
  }
  if (modules.loader.holds(caller.ip)) [[unlikely]]
    notice_loaded_modules(thread);
  const auto extent = protocol::make_extent(reinterpret_cast<uintptr_t>(block), size, usable.size);
  thread.write_with_stack(protocol::Allocate{extent, size}, caller);
}

void record_loader_free(Thread& thread, void* block) { modules.notice_free(block, thread.ring, TracerLock()); }

size_t begin_realloc(Thread& thread, void* old_block) {
  thread.ring.write(protocol::ReallocBegin{reinterpret_cast<uintptr_t>(old_block)});
  // Where the old size cannot be known, no part of the new block may be cleared.
  return next.is_glibc || next.usable_size != nullptr ? usable_part(old_block, 0).size : SIZE_MAX;
}

void end_realloc(Thread& thread, const Caller& caller, void* block, size_t size, size_t old_usable, bool null_frees) {
  if (block == nullptr) {
    return null_frees ? thread.ring.write(protocol::ReallocToNothing{}) : thread.ring.write(protocol::ReallocFailed{});
  }
  const Usable usable = usable_part(block, size);
  if (usable.size > old_usable && !usable.is_own_mapping) {
    clear_stale_pointers(static_cast<char*>(block) + old_usable, usable.size - old_usable);
  }
  const auto extent = protocol::make_extent(reinterpret_cast<uintptr_t>(block), size, usable.size);
  thread.write_with_stack(protocol::Realloc{extent, size}, caller);
}

}  // namespace heapscope::preload
