#include "allocation/allocation.h"

#include <algorithm>

#include "modes/peak_watch.h"
#include "platform/glibc/loader.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

bool is_watching_peak() {
  return mode == Mode::kWatchingPeak && recorder_link.is_up() && busy_thread() == nullptr &&
         !TracerLock::is_held_here();
}

}  // namespace

void record_allocation(Thread& thread, const Caller& caller, void* block, size_t size, AllocatorCall call,
                       UsableSize linked) {
  record_allocation_inline(thread, caller, block, size, call, linked);
}

// The loader also allocates for thread-local storage, while another thread may be unmapping a library.
[[gnu::noinline]] void notice_loaded_modules(Thread& thread) {
  if (holds_loader_lock(modules.loader_state, thread.tid)) modules.catch_up(thread.ring, TracerLock());
}

void record_loader_free(Thread& thread, void* block) { modules.notice_free(block, thread.ring, TracerLock()); }

// A forked child of an untraced process may have inherited the lock while it was held.
void notice_untraced_loader_free(void* block) {
  if (is_traced_process()) modules.forget(block, TracerLock());
}

size_t begin_realloc(Thread& thread, void* old_block, UsableSize linked) {
  thread.ring.write(protocol::ReallocBegin{address_of_block(old_block)});
  // Where the old size cannot be known, no part of the new block may be cleared.
  const size_t usable = usable_part(old_block, 0, linked).size;
  return usable != 0 ? usable : SIZE_MAX;
}

void end_realloc(Thread& thread, const Caller& caller, void* block, size_t size, size_t old_usable, bool null_frees,
                 UsableSize linked) {
  if (block == nullptr) {
    return null_frees ? thread.ring.write(protocol::ReallocToNothing{}) : thread.ring.write(protocol::ReallocFailed{});
  }
  const Usable usable = usable_part(block, size, linked);
  if (usable.size > old_usable && !usable.is_clean) {
    clear_stale_pointers(static_cast<char*>(block) + old_usable, usable.size - old_usable);
  }
  const auto extent = protocol::make_extent(address_of_block(block), size, usable.size);
  thread.write_with_stack(protocol::Realloc{extent, protocol::make_request(size, AllocatorFunction::kRealloc)}, caller);
}

bool choose_block(uintptr_t return_address, size_t size) {
  ensure_started();
  if (mode != Mode::kSampled) return true;
  // When an allocator calls itself, the inner call must not be a second chance to sample the block, nor leave a due
  // sample for the next call.
  return Sampler::chooses(size) && !allocator_code.holds(return_address) && !own_code.holds(return_address);
}

void record_in_mode(Thread& thread, const Caller& caller, void* block, size_t size, AllocatorCall call, bool is_chosen,
                    UsableSize linked) {
  if (mode == Mode::kWatchingPeak) count_live_bytes(usable_part(block, 0, linked).size);
  if (mode != Mode::kSampled) return record_allocation(thread, caller, block, size, call, linked);
  if (is_chosen) {
    sampler.add(reinterpret_cast<uintptr_t>(block));
    record_allocation(thread, caller, block, size, {Contents::kFilled, call.function},
                      linked);  // no snapshot will look for pointers
  } else if (modules.loader.holds(caller.ip)) {
    notice_loaded_modules(thread);
  }
}

void watch_release(void* block, UsableSize linked) {
  if (!is_watching_peak()) return;
  const size_t usable = usable_part(block, 0, linked).size;
  watch_for_peak(block, usable);
  count_live_bytes(-usable);
}

void* resize_in_mode(const Caller& caller, void* old_block, size_t size, bool null_frees, void* (*resize)(void*),
                     void* with, UsableSize linked) {
  const bool is_chosen = choose_block(caller.ip, size), is_watching = is_watching_peak();
  const size_t old_size = is_watching ? usable_part(old_block, 0, linked).size : 0;
  if (is_watching) watch_for_peak(old_block, old_size - std::min(size, old_size));
  const Hook hook(caller.ip);
  if (!hook) return resize(with);
  const size_t old_usable = begin_realloc(*hook, old_block, linked);
  if (mode == Mode::kSampled) sampler.remove(reinterpret_cast<uintptr_t>(old_block));
  void* const block = resize(with);
  void* const live = block == nullptr ? (null_frees ? nullptr : old_block) : (is_chosen ? block : nullptr);
  if (mode == Mode::kSampled && live != nullptr) sampler.add(reinterpret_cast<uintptr_t>(live));
  if (is_watching) count_live_bytes((live != nullptr ? usable_part(live, 0, linked).size : 0) - old_size);
  end_realloc(*hook, caller, is_chosen ? block : nullptr, size, old_usable, live == nullptr, linked);
  return block;
}

}  // namespace heapscope::preload
