#include "system/entry_patch.h"

#include <alloca.h>

#include "platform/glibc/threads.h"
#include "platform/native/entry_code.h"
#include "system/code_patch.h"

namespace heapscope::preload {
namespace {

AddressRange exported_function(const Image& image, const char* name) {
  const ElfW(Sym)* symbol = image.symbol(name);
  if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return {};
  return {reinterpret_cast<uintptr_t>(image.address_of(name)), symbol->st_size};
}

// The instructions that the jump displaces; none if they cannot be moved.
Code displaced_code(const Image& image, AddressRange function) {
  if (function.size < kShortestFunction || !image.range().holds(function.begin)) return {};
  return displaced_by_jump(Code(reinterpret_cast<const uint8_t*>(function.begin), function.size));
}

bool patch_functions(const Image& image, std::span<const Redirection> redirections, const auto& function_named) {
  auto* const patches = static_cast<EntryPatch*>(alloca(redirections.size() * sizeof(EntryPatch)));
  for (size_t index = 0; index < redirections.size(); ++index) {
    const auto& [name, hook, original] = redirections[index];
    const Code displaced = displaced_code(image, function_named(name));
    if (displaced.empty()) return false;
    patches[index] = {const_cast<uint8_t*>(displaced.data()), move_code(displaced), hook, original};
  }
  return apply_patches(image, {patches, redirections.size()});
}

}  // namespace

bool patch_entries(const Image& image, std::span<const Redirection> redirections) {
  return patch_functions(image, redirections, [&](const char* name) { return exported_function(image, name); });
}

bool patch_entry(const Image& image, AddressRange function, const Redirection& redirection) {
  return patch_functions(image, {&redirection, 1}, [&](const char* /*name*/) { return function; });
}

bool is_at_rest(const Image& library) {
  if (Image::holding(library.map()->l_ld) == nullptr) return true;  // not even relocated
  // A preloaded library is listed after the executable, but before all that the executable needs.
  for (const link_map* map = library.map() == Image::first() ? Image::libc() : library.map(); map != nullptr;
       map = map->l_next) {
    if (map == Image::own()) return false;  // this library was attached, wherever the program stood
  }
  return is_single_threaded();
}

}  // namespace heapscope::preload
