#include "record/inspect/mapped_modules.h"

#include <absl/strings/strip.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "platform/glibc/libraries.h"

namespace heapscope::record {
namespace {

std::string without_deleted(const std::string& path) { return std::string(absl::StripSuffix(path, " (deleted)")); }

std::vector<Elf64_Phdr> program_headers_at(process::Memory& memory, uint64_t address) {
  const auto header = memory.read_value<Elf64_Ehdr>(address);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64)
    return {};
  std::vector<Elf64_Phdr> headers(header->e_phnum);
  headers.resize(memory.read(address + header->e_phoff, std::as_writable_bytes(std::span(headers))) /
                 sizeof(Elf64_Phdr));
  return headers;
}

}  // namespace

std::vector<MappedModule> find_mapped_modules(const process::ProcessImage& image, const std::string& executable) {
  std::vector<MappedModule> modules;
  uint64_t end_of_last = 0;
  for (const process::Mapping& mapping : image.mappings) {
    if (mapping.anonymous || mapping.shared || !mapping.readable || mapping.offset != 0) continue;
    if (mapping.range.begin < end_of_last) continue;  // a small file's later segments also start in its first page
    const std::vector<Elf64_Phdr> headers = program_headers_at(*image.memory, mapping.range.begin);
    const auto first = std::ranges::find(headers, PT_LOAD, &Elf64_Phdr::p_type);
    if (first == headers.end()) continue;
    MappedModule module = {without_deleted(mapping.name), mapping.range.begin,
                           mapping.range.begin - round_down(first->p_vaddr, kPageSize), mapping.range.begin};
    uint64_t end = 0;
    bool is_loaded = true, has_interpreter = false;
    for (const Elf64_Phdr& header : headers) {
      const uint64_t address = module.bias + header.p_vaddr;
      if (header.p_type == PT_DYNAMIC) module.dynamic_section = address;
      has_interpreter |= header.p_type == PT_INTERP;
      if (header.p_type != PT_LOAD) continue;
      // A debugger or a linker maps such files only to read them.
      const process::Mapping* home = process::find_mapping(image.mappings, address);
      is_loaded &= (header.p_flags & PF_X) == 0 || (home != nullptr && home->executable);
      end = std::max(end, address + header.p_memsz);
    }
    if (!is_loaded) continue;
    end_of_last = end;
    const bool is_program = platform::glibc::is_loader(executable)
                                ? has_interpreter && !platform::glibc::is_libc(module.path)
                                : module.path == without_deleted(executable);
    modules.insert(is_program ? modules.begin() : modules.end(), std::move(module));
  }
  return modules;
}

}  // namespace heapscope::record
