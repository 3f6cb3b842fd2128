#include "system/own_memory.h"

#include <sys/mman.h>

#include <iterator>

namespace heapscope::preload {
namespace {

protocol::OwnRegions regions;

}  // namespace

void* map_own(size_t size, const TracerLock& /*lock*/) {
  if (regions.count == std::size(regions.ranges)) return nullptr;
  const long address =
      system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  system_call(SYS_madvise, address, size, MADV_NOHUGEPAGE);  // most of it is never touched
  regions.ranges[regions.count++] = {static_cast<uintptr_t>(address), page_end(size)};
  return reinterpret_cast<void*>(address);
}

void unmap_own(void* address, const TracerLock& /*lock*/) {
  for (uint64_t i = 0; i < regions.count; ++i) {
    if (regions.ranges[i].address != reinterpret_cast<uintptr_t>(address)) continue;
    system_call(SYS_munmap, address, regions.ranges[i].size);
    regions.ranges[i] = regions.ranges[--regions.count];
    return;
  }
}

const protocol::OwnRegions& own_regions() { return regions; }

}  // namespace heapscope::preload
