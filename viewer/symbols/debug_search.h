#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <string_view>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/module_file.h"

namespace heapscope::symbols {

// These accept no file that belongs to another build. Null if there is none.

// The module's separate debug file, by build id and then by .gnu_debuglink.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& module, const DebugPlaces& places);

// The file into which dwz moved what `dwarf` shares with other modules.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, Dwarf* dwarf, const DebugPlaces& places);

// The path under which it names that file; empty if it shares nothing.
std::string shared_debug_file_path(const ElfFile& file, Dwarf* dwarf);

// The symbols that a stripped module carries in compressed form, which gdb calls MiniDebugInfo.
std::unique_ptr<ElfFile> find_embedded_symbols(const ElfFile& module);

// The files of split DWARF have no build id. Each unit in them has an id of its own, which is left to the caller.

// The .dwp files that are named after a module or its debug file.
std::vector<std::unique_ptr<ElfFile>> find_packages(const ElfFile& module, const ElfFile& debug_file,
                                                    const DebugPlaces& places);

// A .dwo file, where the compiler left it or else beside the module.
Descriptor open_split_file(const ElfFile& module, std::string_view compiler_directory, std::string_view name,
                           const DebugPlaces& places);

}  // namespace heapscope::symbols
