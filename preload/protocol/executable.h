#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace heapscope::protocol {

// What keeps the library out of a program. With the last two it must not even be preloaded: the loader would complain
// of the one, and the other would not start.
enum class Obstacle { kNone, kStatic, kOtherProcessor, kSanitizer };

// `read(offset, bytes, size)` says whether it read all of them. A file that is not ELF has no obstacle.
template <typename Read>
Obstacle find_obstacle(Read read) {
  Elf64_Ehdr header;
  if (!read(0, &header, sizeof header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return Obstacle::kNone;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) return Obstacle::kOtherProcessor;

  Elf64_Phdr segment, dynamic = {}, first_load = {};
  bool has_loader = false;
  for (int i = 0; i < header.e_phnum && read(header.e_phoff + i * sizeof segment, &segment, sizeof segment); ++i) {
    has_loader |= segment.p_type == PT_INTERP;
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
    if (segment.p_type == PT_LOAD && first_load.p_type != PT_LOAD) first_load = segment;
  }
  Elf64_Dyn entry;
  uint64_t names = 0, first_needed = 0;
  for (uint64_t at = 0; at < dynamic.p_filesz && read(dynamic.p_offset + at, &entry, sizeof entry);
       at += sizeof entry) {
    has_loader |= entry.d_tag == DT_SONAME;  // it is the loader itself
    if (entry.d_tag == DT_STRTAB) names = entry.d_un.d_ptr - first_load.p_vaddr + first_load.p_offset;
    if (entry.d_tag == DT_NEEDED && first_needed == 0) first_needed = entry.d_un.d_val;
    if (entry.d_tag == DT_NULL || (has_loader && names != 0)) break;
  }
  if (!has_loader) return Obstacle::kStatic;

  // Compilers name a sanitizer's runtime first.
  char start[16] = {};
  read(names + first_needed, start, sizeof start);
  for (const std::string_view runtime : {"libasan.", "libtsan.", "liblsan.", "libclang_rt.asan", "libclang_rt.tsan"}) {
    if (std::memcmp(start, runtime.data(), runtime.size()) == 0) return Obstacle::kSanitizer;
  }
  return Obstacle::kNone;
}

}  // namespace heapscope::protocol
