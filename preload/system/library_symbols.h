#pragma once

#include <link.h>

#include <cstddef>
#include <span>
#include <string_view>

#include "system/linker.h"

namespace heapscope::preload {

// Finds a library's functions and variables in an image. A shared library exports them; an executable that linked it
// statically has them only in its file's symbol table, which stays mapped as long as this object lives.
class LibrarySymbols {
 public:
  // The file is read only if `reads_file` is set, the image is the executable, and it has `required_section` if that is
  // given. Each search of the file's symbols takes time, so these spare most programs.
  LibrarySymbols(const Image& image, bool reads_file, const char* required_section = nullptr);
  ~LibrarySymbols();
  LibrarySymbols(const LibrarySymbols&) = delete;

  AddressRange find(const char* name) const;     // empty if the image does not define it
  AddressRange section(const char* name) const;  // as it is loaded; empty unless the file was read

 private:
  template <typename T>
  std::span<const T> part_of_file(size_t offset, size_t bytes) const;
  std::string_view names_in(const ElfW(Shdr) & section) const;
  void map_executable();
  void find_symbol_table(const char* required_section);

  const Image& image_;
  AddressRange file_;
  std::span<const ElfW(Shdr)> sections_;
  std::string_view section_names_;
  std::span<const ElfW(Sym)> symbols_;
  std::string_view names_;
};

}  // namespace heapscope::preload
