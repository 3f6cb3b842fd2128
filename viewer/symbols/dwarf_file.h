#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "symbols/elf_file.h"

namespace heapscope::symbols {

// libdw's view of a file. Left to itself, libdw inflates every compressed section with zlib when it opens one, which
// for libc takes longer than all the rest of a short recording. So it gets an image in memory instead, with only the
// sections that names, lines and types need, inflated by libdeflate.
class DwarfFile {
 public:
  explicit DwarfFile(const ElfFile& file);
  DwarfFile(const DwarfFile&) = delete;
  DwarfFile& operator=(const DwarfFile&) = delete;
  ~DwarfFile();

  Dwarf* dwarf() const { return dwarf_; }  // null if the file has none that can be read

 private:
  ElfHandle inflate(const ElfFile& file);

  char* image_ = nullptr;
  size_t image_size_ = 0;
  ElfHandle elf_;
  Dwarf* dwarf_ = nullptr;
};

}  // namespace heapscope::symbols
