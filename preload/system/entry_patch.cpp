#include "system/entry_patch.h"

#include <sys/mman.h>

#include "platform/glibc/threads.h"
#include "platform/x86_64/entry_code.h"
#include "system/kernel.h"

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

// A page that a near jump reaches from anywhere in the image, or null.
uint8_t* map_page_near(AddressRange image) {
  constexpr uintptr_t kReach = kNearJumpReach, kStep = kReach / 16;
  for (uintptr_t below = 0; below < kReach && image.size < kReach; below += kStep) {
    const long page = system_call(SYS_mmap, page_start(image.begin - below), kPageSize, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0) break;
    if (AddressRange{image.begin - kReach, 2 * kReach}.holds(page)) return reinterpret_cast<uint8_t*>(page);
    system_call(SYS_munmap, page, kPageSize);
  }
  return nullptr;
}

bool patch_functions(const Image& image, std::span<const Redirection> redirections, const auto& function_named) {
  for (const Redirection& each : redirections) {
    if (displaced_code(image, function_named(each.name)).empty()) return false;
  }
  uint8_t* const page = map_page_near(image.range());
  if (page == nullptr) return false;
  for (size_t index = 0; index < redirections.size(); ++index) {
    write_stub(page + index * kStubSize, redirections[index].hook,
               displaced_code(image, function_named(redirections[index].name)));
  }
  if (system_call(SYS_mprotect, page, kPageSize, PROT_READ | PROT_EXEC) != 0) {
    system_call(SYS_munmap, page, kPageSize);
    return false;
  }
  for (size_t index = 0; index < redirections.size(); ++index) {
    auto* entry = const_cast<uint8_t*>(displaced_code(image, function_named(redirections[index].name)).data());
    uint8_t* stub = page + index * kStubSize;
    const NearJump jump = near_jump(entry, stub);
    *redirections[index].original = stub + kOriginalOffset;
    if (!image.overwrite(entry, jump.data(), jump.size())) return false;
  }
  return true;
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
