#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "hooks/linked_allocator.h"
#include "session/session.h"
#include "startup/late_binding.h"

// Libraries' constructors run before this library's, and would reach a malloc in the executable without passing a hook.
// For such an executable, tracing starts right after libc's constructors. That is arranged by the resolver of an
// indirect function, which runs while the loader relocates this library.
namespace heapscope::preload {
namespace {

using Constructor = void(int count, char** arguments, char** environment);
Constructor* last_of_libc;

// An allocator with names of its own is called only by the executable, whose constructors come after this.
[[gnu::constructor]] void start_with_linked_allocator() {
  ensure_started();
  if (!is_loaded_late()) hook_linked_allocator();
}

void construct_and_start(int count, char** arguments, char** environment) {
  last_of_libc(count, arguments, environment);
  start_with_linked_allocator();
}

// Null unless the library has been relocated, and the slot has been made read-only with its other relocated data.
Constructor** last_constructor_of(const Image& library) {
  const link_map* map = library.map();
  uintptr_t end = map->l_addr;
  for (const ElfW(Dyn)* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_INIT_ARRAY || entry->d_tag == DT_INIT_ARRAYSZ) end += entry->d_un.d_val;
  }
  auto* const slot = reinterpret_cast<Constructor**>(end) - 1;
  const bool is_sealed = std::ranges::any_of(library.program_headers(), [&](const auto& header) {
    const uintptr_t begin = map->l_addr + header.p_vaddr;
    return header.p_type == PT_GNU_RELRO && end > begin && end <= page_start(begin + header.p_memsz);
  });
  return is_sealed && library.range().holds(reinterpret_cast<uintptr_t>(*slot)) ? slot : nullptr;
}

}  // namespace

extern "C" {

[[gnu::used]] auto heapscope_arrange_early_start() -> void (*)() {
  if (environ != nullptr || Image(Image::first()).symbol("malloc") == nullptr) return nullptr;
  const link_map* libc = Image::first();
  while (libc != nullptr && Image(libc).symbol("gnu_get_libc_version") == nullptr) libc = libc->l_next;
  Constructor** const slot = libc != nullptr ? last_constructor_of(Image(libc)) : nullptr;
  const uintptr_t page = page_start(reinterpret_cast<uintptr_t>(slot));
  if (slot == nullptr || system_call(SYS_mprotect, page, page_size(), PROT_READ | PROT_WRITE) != 0) return nullptr;
  last_of_libc = std::exchange(*slot, construct_and_start);
  system_call(SYS_mprotect, page, page_size(), PROT_READ);
  return nullptr;
}

[[gnu::ifunc("heapscope_arrange_early_start")]] void heapscope_never_started();
[[gnu::used]] static void (*const kMakesLoaderArrange)() = heapscope_never_started;
}

}  // namespace heapscope::preload
