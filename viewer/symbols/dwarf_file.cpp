#include "symbols/dwarf_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "symbols/stored_sections.h"

namespace heapscope::symbols {
namespace {

constexpr size_t kHugePage = 2 << 20;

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
  const size_t size = image_size(sections);

  // Faulting the image in by small pages would cost half as much again as inflating it.
  image_size_ = (size + kHugePage - 1) / kHugePage * kHugePage;
  void* image = mmap(nullptr, image_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (image == MAP_FAILED) return nullptr;
  image_ = static_cast<char*>(image);
  if (size > kHugePage) madvise(image_, image_size_, MADV_HUGEPAGE);
  return ElfHandle(write_image(file, sections, image_) ? elf_memory(image_, image_size_) : nullptr);
}

}  // namespace heapscope::symbols
