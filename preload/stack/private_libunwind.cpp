#include "stack/private_libunwind.h"

#include <sys/mman.h>

#include <utility>

#include "system/embedded_library.h"

HEAPSCOPE_EMBED_LIBRARY(heapscope_libunwind, HEAPSCOPE_LIBUNWIND_FILE);
extern "C" char heapscope_libunwind[], heapscope_libunwind_end[];

namespace heapscope::preload {
namespace {

// libunwind takes memory for one address space and a few pools when it starts, and never gives it back.
void* take_zeros(size_t size) {
  alignas(kPageSize) static char arena[(256 << 10) + 8 * HEAPSCOPE_LARGEST_PAGE];
  static size_t used;
  if (size > sizeof arena - used) return nullptr;
  return arena + std::exchange(used, used + page_end(size));
}

void* calloc_for_libunwind(size_t count, size_t size) { return take_zeros(count * size); }

void* mmap_for_libunwind(void* /*hint*/, size_t size) {
  void* zeros = take_zeros(size);
  return zeros != nullptr ? zeros : MAP_FAILED;
}

// From version 1.7 on, it maps memory this way.
void* syscall_for_libunwind(long number, void* hint, size_t size) {
  return number == SYS_mmap ? mmap_for_libunwind(hint, size) : MAP_FAILED;
}

int succeed() { return 0; }

bool load_libunwind(Libunwind& functions) {
  const auto stand_in = [](const char* name, auto* with) { return StandIn{name, reinterpret_cast<const void*>(with)}; };
  const StandIn stand_ins[] = {stand_in("malloc", take_zeros), stand_in("calloc", calloc_for_libunwind),
                               stand_in("free", succeed), stand_in("mmap", mmap_for_libunwind),
                               stand_in("syscall", syscall_for_libunwind),
                               // The TracerLock has blocked all signals already.
                               stand_in("sigprocmask", succeed), stand_in("pthread_sigmask", succeed),
                               // These only prepare the local mode, which is not used.
                               stand_in("pipe2", succeed), stand_in("mincore", succeed)};
  link_map map = {};
  if (!load_embedded_library({+heapscope_libunwind, +heapscope_libunwind_end}, stand_ins, map)) return false;

  const Image image(&map);
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    return (function = reinterpret_cast<Function>(image.address_of(name))) != nullptr;
  };
// libunwind's names are macros, which expand to the symbols for this processor.
#define HEAPSCOPE_SYMBOL(macro) __STRING(macro)
  return find(functions.create_address_space, HEAPSCOPE_SYMBOL(unw_create_addr_space)) &&
         find(functions.init_remote, HEAPSCOPE_SYMBOL(unw_init_remote)) &&
         find(functions.step, HEAPSCOPE_SYMBOL(unw_step)) &&
         find(functions.get_register, HEAPSCOPE_SYMBOL(unw_get_reg)) &&
         find(functions.is_signal_frame_of, HEAPSCOPE_SYMBOL(unw_is_signal_frame)) &&
         find(functions.search_table, HEAPSCOPE_SYMBOL(UNW_OBJ(dwarf_search_unwind_table)));
#undef HEAPSCOPE_SYMBOL
}

}  // namespace

const Libunwind* private_libunwind(const TracerLock& /*lock*/) {
  static Libunwind functions;
  static const bool is_loaded = load_libunwind(functions);
  return is_loaded ? &functions : nullptr;
}

}  // namespace heapscope::preload
