#include "startup/start.h"

#include <utility>

#include "allocation/table.h"
#include "hooks/exec.h"
#include "hooks/exit.h"
#include "hooks/fork.h"
#include "hooks/lsan_callbacks.h"
#include "hooks/lsan_interface.h"
#include "hooks/operators.h"
#include "hooks/other_allocators.h"
#include "hooks/signals.h"
#include "modes/mode.h"
#include "platform/glibc/loader.h"
#include "platform/glibc/perturb.h"
#include "platform/glibc/threads.h"
#include "runtimes/runtimes.h"
#include "session/crash.h"
#include "session/session.h"
#include "stack/private_libunwind.h"
#include "startup/late_binding.h"
#include "system/environment.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

// Covers the look-ups that bypass the preloaded library: RTLD_DEEPBIND, and dlsym on libc's own handle.
void republish_allocator(const Image& libc) {
#define HEAPSCOPE_REPUBLISH(name) libc.republish(#name, reinterpret_cast<const void*>(&::name));
  HEAPSCOPE_ALLOCATOR_HOOKS(HEAPSCOPE_REPUBLISH)
#undef HEAPSCOPE_REPUBLISH
}

// The image whose malloc is found before this library's, if any.
const link_map* rival_allocator() {
  if (is_loaded_late()) return nullptr;
  for (const link_map *map = Image::first(), *own = Image::own(); map != own; map = map->l_next) {
    if (map != modules.allocator && Image(map).symbol("malloc") != nullptr) return map;
  }
  return nullptr;
}

void find_next_functions() {
  const link_map* start = first_hooked_image();
#define HEAPSCOPE_FIND(name) next.name = reinterpret_cast<decltype(next.name)>(find_definition(#name, start).address);
  HEAPSCOPE_HOOKS(HEAPSCOPE_FIND)
#undef HEAPSCOPE_FIND
  find_next_signal_functions(start);

  modules.allocator = find_definition("malloc", start).map;
  const Image allocator(modules.allocator);
  next.clock = reinterpret_cast<decltype(next.clock)>(Image(Image::libc()).address_of("clock_gettime"));
  next.is_glibc = allocator.symbol("gnu_get_libc_version") != nullptr;
  char* const* environment = current_environment();
  next.fills_blocks = next.is_glibc && asks_for_perturbation(variable_value(environment, "MALLOC_PERTURB_"),
                                                             variable_value(environment, "GLIBC_TUNABLES"));
  next.usable_size = reinterpret_cast<size_t (*)(void*)>(allocator.address_of("malloc_usable_size"));
  if (!next.is_glibc) allocator_code = allocator.range();
  next.has_rival = rival_allocator() != nullptr;
  find_next_operators(start, next.has_rival);
}

void prepare_hooks(Thread& thread, const TracerLock& /*lock*/) {
  modules.observer = [](const Image& image, Modules::Stage stage) {
    if (stage == Modules::Stage::kListed) {
      hook_lsan_stubs(image);
      bind_lsan_references(image);
    }
    hook_runtimes(image, stage);
  };
  const Image allocator(modules.allocator);
  if (next.is_glibc) republish_allocator(allocator);
  hook_own_entry_points(allocator);
  hook_newer_spawns();
  if (const link_map* rival = rival_allocator()) {
    thread.ring.write(protocol::Note{protocol::Severity::kUntraced},
                      rival == Image::first() ? "its executable has a malloc of its own"
                                              : "another allocator comes before libheapscope.so in LD_PRELOAD");
  }
}

// Registration takes locks that the first hook's caller may hold, so it waits until here.
[[gnu::constructor]] void register_handlers() {
  ensure_started();
  if (is_loaded_late()) bind_hooks_late(TracerLock());
  if (!recorder_link.is_up()) return;
  register_process_handlers();
  start_runtimes();
  find_lsan_callbacks();
}

}  // namespace

void register_process_handlers() {
  static bool are_registered;
  if (std::exchange(are_registered, true)) return;
  register_fork_handlers();
  register_exit_handlers();
}

bool begin_recording(const protocol::Hello& hello, const TracerLock& lock) {
  Thread* thread = recorder_link.connect(hello, lock) ? thread_pool.acquire(lock) : nullptr;
  if (thread == nullptr) {
    recorder_link.unmap_shared_memory(lock);  // the program may be short of address space
    return false;
  }
  private_libunwind(lock);  // before a sandbox can forbid loading it
  prepare_hooks(*thread, lock);
  modules.catch_up(thread->ring, lock);
  current_thread = thread;
  return true;
}

void start_tracing(const TracerLock& lock) {
  find_single_threaded_flag();
  own_code = Image(Image::own()).range();
  const Image loader(Image::holding(address_in_loader()));
  modules.loader = loader.range(PF_X);  // a library may lie between its code and its data
  if (const ElfW(Sym)* state = loader.symbol(kLoaderState)) {
    modules.loader_state = {static_cast<const std::byte*>(loader.address_of(kLoaderState)), state->st_size};
  }
  find_next_functions();
  if (!is_loaded_late() && recorder_link.find_recorder(lock) &&
      begin_recording({.origin = protocol::JoinCause::kExec}, lock)) {
    modules.note_first_modules(lock);
    watch_for_crashes();
  }
  choose_mode(recorder_link.options(), lock);
}

}  // namespace heapscope::preload
