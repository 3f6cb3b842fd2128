#pragma once

#include <link.h>

#include <cstddef>
#include <span>
#include <string_view>

#include "system/linker.h"

namespace heapscope::preload::swift {

// Finds the Swift runtime's functions and variables in an image. libswiftCore exports them; an executable that was
// linked with -static-stdlib has them only in its file's symbol table, which stays mapped as long as this object lives.
class RuntimeSymbols {
 public:
  explicit RuntimeSymbols(const Image& image);
  ~RuntimeSymbols();
  RuntimeSymbols(const RuntimeSymbols&) = delete;

  AddressRange find(const char* name) const;  // empty if the image does not define it

 private:
  template <typename T>
  std::span<const T> part_of_file(size_t offset, size_t bytes) const;
  std::string_view names_in(const ElfW(Shdr) & section) const;
  void map_executable();
  void find_symbol_table();

  const Image& image_;
  AddressRange file_;
  std::span<const ElfW(Sym)> symbols_;
  std::string_view names_;
};

}  // namespace heapscope::preload::swift
