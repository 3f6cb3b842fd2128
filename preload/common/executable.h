#pragma once

#include <alloca.h>
#include <elf.h>

#include <climits>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "common/preloading.h"

namespace heapscope::protocol {

// Calls `accept` with each path that execvp would try for this name, until it returns true. `folders` is the value of
// PATH, or null. It takes no more of the stack than execvp does.
template <typename Accept>
bool search_path(const char* name, const char* folders, Accept accept) {
  if (std::strchr(name, '/') != nullptr) return accept(name);
  const std::string_view list = folders != nullptr ? folders : "/bin:/usr/bin";
  const size_t name_size = std::strlen(name) + 1, room = std::min<size_t>(list.size() + 1 + name_size, PATH_MAX);
  auto* path = static_cast<char*>(alloca(room));
  return any_entry(list, ":", [&](std::string_view folder) {
    if (folder.size() + 1 + name_size > room) return false;
    char* end = std::copy(folder.begin(), folder.end(), path);
    if (!folder.empty()) *end++ = '/';
    std::memcpy(end, name, name_size);
    return accept(path);
  });
}

// These take over malloc, and fail when they start if another library has.
inline bool is_sanitizer_runtime(std::string_view file_name) {
  for (const char* runtime : {"libasan.", "libtsan.", "liblsan.", "libclang_rt.asan", "libclang_rt.tsan"}) {
    if (file_name.starts_with(runtime)) return true;
  }
  return false;
}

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
  return is_sanitizer_runtime({start, sizeof start}) ? Obstacle::kSanitizer : Obstacle::kNone;
}

}  // namespace heapscope::protocol
