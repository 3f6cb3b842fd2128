#pragma once

#include <link.h>

// The kinds of relocation that the library reads or applies.
namespace heapscope::preload {

// The word is the image's bias plus the addend.
inline bool is_relative(const ElfW(Rela) & relocation) { return ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE; }

// The word is a symbol's address plus the addend.
inline bool binds_address(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

inline void* resolve_indirect_function(void* resolver) { return reinterpret_cast<void* (*)()>(resolver)(); }

}  // namespace heapscope::preload
