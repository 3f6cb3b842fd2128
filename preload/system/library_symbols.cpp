#include "system/library_symbols.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "system/kernel.h"

namespace heapscope::preload {
namespace {

bool is_named(std::string_view names, size_t offset, const char* name) {
  return offset < names.size() && std::strcmp(names.data() + offset, name) == 0;
}

}  // namespace

LibrarySymbols::LibrarySymbols(const Image& image, bool reads_file, const char* required_section) : image_(image) {
  if (!reads_file || image.map() != Image::first()) return;
  map_executable();
  find_symbol_table(required_section);
}

LibrarySymbols::~LibrarySymbols() {
  if (file_.size != 0) system_call(SYS_munmap, file_.begin, file_.size);
}

void LibrarySymbols::map_executable() {
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const long size = system_call(SYS_lseek, file, 0, SEEK_END);
  const long address = system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (address >= 0) file_ = {static_cast<uintptr_t>(address), static_cast<uintptr_t>(size)};
  system_call(SYS_close, file);
}

template <typename T>
std::span<const T> LibrarySymbols::part_of_file(size_t offset, size_t bytes) const {
  if (offset > file_.size || bytes > file_.size - offset) return {};
  return {reinterpret_cast<const T*>(file_.begin + offset), bytes / sizeof(T)};
}

std::string_view LibrarySymbols::names_in(const ElfW(Shdr) & section) const {
  const auto names = part_of_file<char>(section.sh_offset, section.sh_size);
  return !names.empty() && names.back() == '\0' ? std::string_view(names.data(), names.size()) : "";
}

void LibrarySymbols::find_symbol_table(const char* required_section) {
  const auto header = part_of_file<ElfW(Ehdr)>(0, sizeof(ElfW(Ehdr)));
  if (header.empty()) return;
  sections_ = part_of_file<ElfW(Shdr)>(header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));
  if (header[0].e_shstrndx >= sections_.size()) return;
  section_names_ = names_in(sections_[header[0].e_shstrndx]);
  if (required_section != nullptr && section(required_section).begin == 0) return;
  for (const auto& section : sections_) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections_.size()) continue;
    symbols_ = part_of_file<ElfW(Sym)>(section.sh_offset, section.sh_size);
    names_ = names_in(sections_[section.sh_link]);
  }
}

AddressRange LibrarySymbols::find(const char* name) const {
  const ElfW(Sym)* found = image_.symbol(name);
  for (auto symbol = symbols_.begin(); found == nullptr && symbol != symbols_.end(); ++symbol) {
    if (symbol->st_shndx != SHN_UNDEF && is_named(names_, symbol->st_name, name)) found = &*symbol;
  }
  return found != nullptr ? AddressRange{image_.map()->l_addr + found->st_value, found->st_size} : AddressRange{};
}

AddressRange LibrarySymbols::section(const char* name) const {
  for (const ElfW(Shdr) & each : sections_) {
    if (is_named(section_names_, each.sh_name, name)) return {image_.map()->l_addr + each.sh_addr, each.sh_size};
  }
  return {};
}

}  // namespace heapscope::preload
