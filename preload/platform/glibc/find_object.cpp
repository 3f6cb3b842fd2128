#include <algorithm>
#include <cstdint>

#include "platform/glibc/loader.h"

// From glibc 2.35 on.
#pragma weak _dl_find_object

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;  // the linker's name for our own header

// An older loader can be asked only under its lock, which a hook may not take. Its list of objects is read instead.
namespace heapscope::preload {
namespace {

// The private part of a link_map, from `l_phdr` on. These fields are the same in every version up to 2.34.
struct LinkMapMiddle {
  const ElfW(Phdr) * headers;
  uintptr_t entry;
  uint16_t header_count;
  uintptr_t scopes_and_hash_table[11];
  uint32_t open_count;
  uint32_t kind : 2;
  uint32_t is_relocated : 1;
};

struct LinkMapExtent {
  uintptr_t begin, end;
};

// Versions and processors differ in what lies before each part, so both are found by their contents.
struct LinkMapLayout {
  size_t middle = 0, extent = 0;  // in words
};

const uintptr_t* words_of(const link_map* map) { return reinterpret_cast<const uintptr_t*>(map); }

// It reads this library's own link_map, whose contents are known whatever the program is like.
LinkMapLayout find_link_map_layout() {
  constexpr size_t kWords = 125;  // fewer than any link_map has
  const link_map* own = first_object();
  while (own != nullptr && own->l_ld != _DYNAMIC) own = own->l_next;
  if (own == nullptr) return {};
  const auto begin = reinterpret_cast<uintptr_t>(&__ehdr_start);
  const uintptr_t *const words = words_of(own), *const last = words + kWords;
  const uintptr_t* const middle = std::find(words, last, begin + __ehdr_start.e_phoff);
  if (middle == last) return {};
  const uintptr_t* const extent = std::find(middle + sizeof(LinkMapMiddle) / sizeof *middle, last, begin);
  if (extent >= last) return {};
  return {static_cast<size_t>(middle - words), static_cast<size_t>(extent - words)};
}

constinit LinkMapLayout link_map_layout;

const LinkMapMiddle& middle_of(const link_map* map) {
  return *reinterpret_cast<const LinkMapMiddle*>(words_of(map) + link_map_layout.middle);
}

std::span<const ElfW(Phdr)> headers_of(const link_map* map) {
  return {middle_of(map).headers, middle_of(map).header_count};
}

// The kernel maps the loader, and leaves the room between its segments free. Older linkers made that 2 MB, and a small
// library may lie there.
bool is_in_gap_of_loader(const link_map* map, uintptr_t address) {
  return map->l_addr == _r_debug.r_ldbase && std::ranges::none_of(headers_of(map), [&](const ElfW(Phdr) & header) {
           return header.p_type == PT_LOAD && address - map->l_addr - header.p_vaddr < header.p_memsz;
         });
}

// It reads nothing of an object that can be unloaded, since dlclose unmaps one before it takes it off the list.
const link_map* search_list_of_objects(uintptr_t address) {
  if (link_map_layout.extent == 0) link_map_layout = find_link_map_layout();
  if (link_map_layout.extent == 0) return nullptr;
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    const auto& extent = *reinterpret_cast<const LinkMapExtent*>(words_of(map) + link_map_layout.extent);
    if (address < extent.begin || address >= extent.end) continue;
    if (middle_of(map).is_relocated && !is_in_gap_of_loader(map, address)) return map;
  }
  return nullptr;
}

const void* eh_frame_header_of(const link_map* map) {
  for (const auto& header : headers_of(map)) {
    if (header.p_type == PT_GNU_EH_FRAME) return reinterpret_cast<const void*>(map->l_addr + header.p_vaddr);
  }
  return nullptr;
}

}  // namespace

const link_map* object_holding(const void* address) {
  return &_dl_find_object != nullptr ? find_object(address).map
                                     : search_list_of_objects(reinterpret_cast<uintptr_t>(address));
}

LoadedObject find_object(const void* address) {
  if (&_dl_find_object == nullptr) {
    const link_map* const map = object_holding(address);
    return {map, map != nullptr ? eh_frame_header_of(map) : nullptr};
  }
  dl_find_object found;
  if (_dl_find_object(const_cast<void*>(address), &found) != 0) return {};
  return {found.dlfo_link_map, found.dlfo_eh_frame};
}

}  // namespace heapscope::preload
