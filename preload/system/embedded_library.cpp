#include "system/embedded_library.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "platform/glibc/loader.h"
#include "platform/native/relocation.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

// Linkers give code and constants the addresses of their offsets in the file. Only the variables, which come last,
// belong a little further on.
bool place_segment(std::span<char> room, const ElfW(Phdr) & segment) {
  if ((segment.p_flags & PF_W) == 0) return segment.p_vaddr == segment.p_offset;
  const uintptr_t begin = page_start(segment.p_vaddr), end = page_end(segment.p_vaddr + segment.p_memsz);
  if (end > room.size() || system_call(SYS_mprotect, &room[begin], end - begin, PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  std::memmove(&room[segment.p_vaddr], &room[segment.p_offset], segment.p_filesz);
  // The rest of the file is in the way of the variables that start as zeros. Pages beyond it are left untouched.
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(room.data());
  const uintptr_t zeros = segment.p_vaddr + segment.p_filesz;
  const uintptr_t file_end = std::min(end, header.e_shoff + header.e_shnum * sizeof(ElfW(Shdr)));
  if (zeros < file_end) std::memset(&room[zeros], 0, file_end - zeros);
  return true;
}

const void* find_import(const char* name, std::span<const StandIn> stand_ins, const Image& libc) {
  for (const StandIn& each : stand_ins) {
    if (std::strcmp(each.name, name) == 0) return each.function;
  }
  const void* found = libc.address_of(name);
  // The stack protector's guard may be a variable of the loader.
  return found != nullptr ? found : Image(Image::holding(address_in_loader())).address_of(name);
}

}  // namespace

bool load_embedded_library(std::span<char> room, std::span<const StandIn> stand_ins, link_map& map) {
  map.l_addr = reinterpret_cast<uintptr_t>(room.data());
  for (const auto& segment : Image(&map).program_headers()) {
    if (segment.p_type == PT_LOAD && !place_segment(room, segment)) return false;
    if (segment.p_type == PT_DYNAMIC) map.l_ld = reinterpret_cast<ElfW(Dyn)*>(&room[segment.p_vaddr]);
  }
  const Image image(&map), libc(Image::libc());
  for (const auto& table : image.relocations()) {
    for (const auto& relocation : table) {
      auto& slot = *reinterpret_cast<uintptr_t*>(&room[relocation.r_offset]);
      if (is_relative(relocation)) slot = map.l_addr + relocation.r_addend;
      if (!binds_address(relocation)) continue;
      const ElfW(Sym)& symbol = image.symbol_of(relocation);
      slot = symbol.st_shndx != SHN_UNDEF
                 ? map.l_addr + symbol.st_value
                 : reinterpret_cast<uintptr_t>(find_import(image.name_of(symbol), stand_ins, libc));
      slot += relocation.r_addend;
    }
  }
  return true;
}

}  // namespace heapscope::preload
