#include "startup/late_binding.h"

#include "allocation/table.h"
#include "hooks/operators.h"
#include "hooks/other_allocators.h"
#include "session/session.h"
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

}  // namespace

// The first call comes while this library is being loaded. Later, another thread could be unloading an image that this
// reads.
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
}

void rebind_hooks(const TracerLock& /*lock*/) { with_redirections(rebind_everywhere); }

void describe_hooks(protocol::AttachExchange& exchange) {
  exchange.library = {own_code.begin, own_code.size};
  exchange.loader = {modules.loader.begin, modules.loader.size};
  const Redirection functions[] = {HEAPSCOPE_ALLOCATOR_HOOKS(HEAPSCOPE_REDIRECTION)};
  size_t count = 0;
  for (const auto redirections : {std::span<const Redirection>(functions), operator_redirections()}) {
    for (const Redirection& each : redirections) {
      if (*each.original == nullptr || count == std::size(exchange.allocator)) continue;
      exchange.allocator[count++] = {reinterpret_cast<uintptr_t>(*each.original),
                                     reinterpret_cast<uintptr_t>(each.hook)};
    }
  }
}

#undef HEAPSCOPE_REDIRECTION

}  // namespace heapscope::preload
