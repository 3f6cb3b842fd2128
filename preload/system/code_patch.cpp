#include "system/code_patch.h"

#include <sys/mman.h>

#include <algorithm>

#include "platform/native/entry_code.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

// Pages that a near jump reaches from anywhere in the image, or null. An executable's heap grows above it.
uint8_t* map_near(AddressRange image, size_t size) {
  constexpr uintptr_t kReach = kNearJumpReach, kStep = kReach / 32;
  const uintptr_t end = image.begin + image.size;
  for (uintptr_t below = size; below + image.size < kReach; below += kStep) {
    const long pages = system_call(SYS_mmap, page_start(image.begin - below), size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages < 0) break;
    if (std::max<uintptr_t>(end, pages + size) - std::min<uintptr_t>(image.begin, pages) < kReach) {
      return reinterpret_cast<uint8_t*>(pages);
    }
    system_call(SYS_munmap, pages, size);
  }
  return nullptr;
}

// A processor's cache of instructions need not follow its stores.
void make_visible_as_code(uint8_t* code, size_t size) {
  __builtin___clear_cache(reinterpret_cast<char*>(code), reinterpret_cast<char*>(code + size));
}

}  // namespace

bool apply_patches(const Image& image, std::span<const EntryPatch> patches) {
  const size_t size = page_end(patches.size() * kStubSize);
  uint8_t* const stubs = map_near(image.range(), size);
  if (stubs == nullptr) return false;
  for (size_t index = 0; index < patches.size(); ++index) {
    write_stub(stubs + index * kStubSize, patches[index].hook, patches[index].moved, patches[index].entry);
  }
  make_visible_as_code(stubs, size);
  if (system_call(SYS_mprotect, stubs, size, PROT_READ | PROT_EXEC) != 0) {
    system_call(SYS_munmap, stubs, size);
    return false;
  }
  for (size_t index = 0; index < patches.size(); ++index) {
    uint8_t* stub = stubs + index * kStubSize;
    const NearJump jump = near_jump(patches[index].entry, stub);
    *patches[index].original = stub + kOriginalOffset;
    if (!image.overwrite(patches[index].entry, jump.data(), jump.size())) return false;
    make_visible_as_code(patches[index].entry, jump.size());
  }
  return true;
}

}  // namespace heapscope::preload
