#include "system/entry_patch.h"

#include <sys/mman.h>

#include "platform/x86_64/entry_code.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

// The instructions that the jump displaces; none if they cannot be moved.
Code displaced_code(const Image& image, const char* name) {
  const ElfW(Sym)* symbol = image.symbol(name);
  if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_size < kShortestFunction) return {};
  const Code code(static_cast<const uint8_t*>(image.address_of(name)), symbol->st_size);
  if (!image.range().holds(reinterpret_cast<uintptr_t>(code.data()))) return {};
  return displaced_by_jump(code);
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

}  // namespace

bool patch_entries(const Image& image, std::span<const Redirection> redirections) {
  for (const Redirection& each : redirections) {
    if (displaced_code(image, each.name).empty()) return false;
  }
  uint8_t* const page = map_page_near(image.range());
  if (page == nullptr) return false;
  for (size_t index = 0; index < redirections.size(); ++index) {
    write_stub(page + index * kStubSize, redirections[index].hook, displaced_code(image, redirections[index].name));
  }
  if (system_call(SYS_mprotect, page, kPageSize, PROT_READ | PROT_EXEC) != 0) {
    system_call(SYS_munmap, page, kPageSize);
    return false;
  }
  for (size_t index = 0; index < redirections.size(); ++index) {
    auto* entry = const_cast<uint8_t*>(displaced_code(image, redirections[index].name).data());
    uint8_t* stub = page + index * kStubSize;
    const NearJump jump = near_jump(entry, stub);
    *redirections[index].original = stub + kOriginalOffset;
    if (!image.overwrite(entry, jump.data(), jump.size())) return false;
  }
  return true;
}

}  // namespace heapscope::preload
