#pragma once

#include <link.h>

#include <span>

#include "platform/native/processor.h"
#include "system/linker.h"

// A shared library whose file lies inside this library's code, where neither the loader nor the program sees it. Its
// code runs in place, so no memory ever has to become executable, which hardened services forbid.
namespace heapscope::preload {

// Defines `name` and `name_end` around a copy of the file, with zeros after it for the library's variables.
#define HEAPSCOPE_EMBED_LIBRARY(name, path) HEAPSCOPE_EMBED_ON_PAGES(name, path, HEAPSCOPE_LARGEST_PAGE)
#define HEAPSCOPE_EMBED_ON_PAGES(name, path, page) \
  asm(".pushsection .embedded_libraries, \"ax\"\n.balign " __STRING(page) "\n"                         \
      ".globl " #name ", " #name "_end\n.hidden " #name ", " #name "_end\n" #name ":\n.incbin \"" path \
      "\"\n.skip (128 << 10) + 2 * " __STRING(page) "\n.balign " __STRING(page) "\n" #name "_end:\n.popsection")

// What the library gets in place of a function of libc.
struct StandIn {
  const char* name;
  const void* function;
};

// Moves the library's variables into place and relocates it, once. `map` then describes it to Image. Its imports are
// the stand-ins, or else glibc's own symbols, or else null. It may have no constructors, and use no thread-local
// storage. Returns false if it cannot run where it lies.
bool load_embedded_library(std::span<char> room, std::span<const StandIn> stand_ins, link_map& map);

}  // namespace heapscope::preload
