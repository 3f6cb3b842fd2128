#include "symbols/dwarf_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "support/mapped_memory.h"
#include "symbols/stored_sections.h"

namespace heapscope::symbols {
namespace {

constexpr std::string_view kNeededSections[] = {
    ".debug_info",   ".debug_types",    ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line",
    ".debug_ranges", ".debug_line_str", ".debug_addr",   ".debug_rnglists", ".debug_aranges",     ".gnu_debugaltlink"};

}  // namespace

DwarfFile::DwarfFile(const ElfFile& file) {
  bool compressed = std::any_of(file.sections().begin(), file.sections().end(),
                                [](const ElfFile::Section& one) { return one.is_compressed(); });
  elf_ = compressed ? inflate(file) : file.map();
  if (elf_) dwarf_ = dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr);
}

DwarfFile::~DwarfFile() {
  dwarf_end(dwarf_);
  elf_.reset();
  if (image_) munmap(image_, image_size_);
}

ElfHandle DwarfFile::inflate(const ElfFile& file) {
  const StoredSections stored(file);
  std::vector<StoredSection> sections;
  for (const std::string_view name : kNeededSections) {
    if (const std::optional<StoredSection> section = stored.find(name)) sections.push_back(*section);
  }
  image_size_ = image_size(sections);
  void* image = mmap(nullptr, image_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (image == MAP_FAILED) return nullptr;
  image_ = static_cast<char*>(image);
  prefer_huge_pages(image_, image_size_);
  // The size is only what the file claims, so a large image gets its pages as they are written.
  constexpr size_t kHarmlessSize = 16 << 20;
  if (image_size_ <= kHarmlessSize) fault_in(image_, image_size_);
  return ElfHandle(write_image(file, sections, image_) ? elf_memory(image_, image_size_) : nullptr);
}

}  // namespace heapscope::symbols
