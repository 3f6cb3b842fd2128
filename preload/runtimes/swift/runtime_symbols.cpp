#include "runtimes/swift/runtime_symbols.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "system/kernel.h"

namespace heapscope::preload::swift {
namespace {

bool is_named(std::string_view names, size_t offset, const char* name) {
  return offset < names.size() && std::strcmp(names.data() + offset, name) == 0;
}

}  // namespace

RuntimeSymbols::RuntimeSymbols(const Image& image) : image_(image) {
  if (image.map() != Image::first() || image.symbol("swift_retain") != nullptr) return;
  map_executable();
  find_symbol_table();
}

RuntimeSymbols::~RuntimeSymbols() {
  if (file_.size != 0) system_call(SYS_munmap, file_.begin, file_.size);
}

void RuntimeSymbols::map_executable() {
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const long size = system_call(SYS_lseek, file, 0, SEEK_END);
  const long address = system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (address >= 0) file_ = {static_cast<uintptr_t>(address), static_cast<uintptr_t>(size)};
  system_call(SYS_close, file);
}

template <typename T>
std::span<const T> RuntimeSymbols::part_of_file(size_t offset, size_t bytes) const {
  if (offset > file_.size || bytes > file_.size - offset) return {};
  return {reinterpret_cast<const T*>(file_.begin + offset), bytes / sizeof(T)};
}

std::string_view RuntimeSymbols::names_in(const ElfW(Shdr) & section) const {
  const auto names = part_of_file<char>(section.sh_offset, section.sh_size);
  return !names.empty() && names.back() == '\0' ? std::string_view(names.data(), names.size()) : "";
}

void RuntimeSymbols::find_symbol_table() {
  const auto header = part_of_file<ElfW(Ehdr)>(0, sizeof(ElfW(Ehdr)));
  if (header.empty()) return;
  const auto sections = part_of_file<ElfW(Shdr)>(header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));
  if (header[0].e_shstrndx >= sections.size()) return;
  const std::string_view section_names = names_in(sections[header[0].e_shstrndx]);
  // Only the runtime has this section, which spares every other program the search of its symbols.
  const auto is_runtimes = [&](const auto& section) {
    return is_named(section_names, section.sh_name, "swift5_backtrace");
  };
  if (std::none_of(sections.begin(), sections.end(), is_runtimes)) return;
  for (const auto& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    symbols_ = part_of_file<ElfW(Sym)>(section.sh_offset, section.sh_size);
    names_ = names_in(sections[section.sh_link]);
  }
}

AddressRange RuntimeSymbols::find(const char* name) const {
  const ElfW(Sym)* found = image_.symbol(name);
  for (auto symbol = symbols_.begin(); found == nullptr && symbol != symbols_.end(); ++symbol) {
    if (symbol->st_shndx != SHN_UNDEF && is_named(names_, symbol->st_name, name)) found = &*symbol;
  }
  return found != nullptr ? AddressRange{image_.map()->l_addr + found->st_value, found->st_size} : AddressRange{};
}

}  // namespace heapscope::preload::swift
