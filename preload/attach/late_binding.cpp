#include "attach/late_binding.h"

#include <algorithm>

#include "hooks/operators.h"
#include "hooks/other_allocators.h"
#include "hooks/table.h"
#include "stack/modules.h"
#include "system/linker.h"

namespace heapscope::preload {
namespace {

#define HEAPSCOPE_REDIRECTION(name) \
  {#name, reinterpret_cast<const void*>(&::name), reinterpret_cast<void**>(&next.name)},

template <typename Use>
void with_redirections(Use use) {
  const Redirection functions[] = {HEAPSCOPE_HOOKS(HEAPSCOPE_REDIRECTION)};
  use(std::span(functions));
  use(operator_redirections());
}

void replace_copy(const Image& image, const void** slot, const Redirection& with) {
  const auto address = reinterpret_cast<uintptr_t>(slot);
  const void* original = *with.original;
  if (modules.loader.holds(address)) {
    image.overwrite(slot, &with.hook, sizeof with.hook);
  } else if (system_call(SYS_madvise, page_start(address), kPageSize, MADV_POPULATE_WRITE) == 0) {  // it is writable
    __atomic_compare_exchange_n(slot, &original, with.hook, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
  }
}

// The loader keeps pointers to the allocator that no relocation names, and so do libraries that can be given another.
// A free that passed the hooks by would make its block seem lost.
void replace_copies_in(const Image& image) {
  constexpr uintptr_t kLongestSearch = 16 << 20;  // data beyond that is arrays
  const Redirection functions[] = {HEAPSCOPE_ALLOCATOR_HOOKS(HEAPSCOPE_REDIRECTION)};
  for (const auto& header : image.program_headers()) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
    const uintptr_t begin = image.map()->l_addr + header.p_vaddr,
                    end = begin + std::min(header.p_memsz, kLongestSearch);
    for (uintptr_t page = page_start(begin); page < end; page += kPageSize) {
      if (!is_readable(page)) continue;
      auto* const words = reinterpret_cast<const void**>(page);
      for (const void** slot = words; slot != words + kPageSize / sizeof *slot; ++slot) {
        if (*slot == nullptr) continue;
        for (const Redirection& each : functions) {
          if (*slot == *each.original) replace_copy(image, slot, each);
        }
      }
    }
  }
}

#undef HEAPSCOPE_REDIRECTION

}  // namespace

// First asked while this library is being loaded. Later, another thread could be unloading an image that it reads.
bool is_loaded_late() {
  static const bool is_late = find_definition("gnu_get_libc_version", Image::own()->l_next).map == nullptr;
  return is_late;
}

const link_map* first_hooked_image() { return is_loaded_late() ? Image::first() : Image::own()->l_next; }

void bind_hooks_late(const TracerLock& lock) {
  if (modules.allocator == Image::first()) return;  // an executable's calls of its own malloc cannot be redirected
  with_redirections([](std::span<const Redirection> redirections) {
    for (const Redirection& each : redirections) {
      if (*each.original != nullptr) Image(Image::holding(*each.original)).republish(each.name, each.hook);
    }
  });
  rebind_hooks(lock);
  hook_own_entry_points(Image(modules.allocator));
  for (const link_map *map = Image::first(), *own = Image::own(); map != own; map = map->l_next) {
    if (map != modules.allocator) replace_copies_in(Image(map));
  }
}

void rebind_hooks(const TracerLock& /*lock*/) { with_redirections(rebind_everywhere); }

}  // namespace heapscope::preload
