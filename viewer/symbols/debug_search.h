#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <span>
#include <string>

#include "symbols/elf_file.h"

namespace heapscope::symbols {

// Both look at local files only, and accept none that belongs to another build. Null if there is none.

// The module's separate debug file, by build id and then by .gnu_debuglink.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& module, std::span<const std::string> debug_directories);

// The file into which dwz moved what `dwarf` shares with other modules.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, Dwarf* dwarf,
                                                std::span<const std::string> debug_directories);

}  // namespace heapscope::symbols
