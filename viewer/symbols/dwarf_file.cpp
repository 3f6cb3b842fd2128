#include "symbols/dwarf_file.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

namespace heapscope::symbols {
namespace {

constexpr Elf64_Word kStoredPlain = 0;
constexpr Elf64_Word kStoredZstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack
constexpr uint64_t kLargestSection = uint64_t{16} << 30;
constexpr size_t kHugePage = 2 << 20;

constexpr std::string_view kNeededSections[] = {
    ".debug_info",   ".debug_types",    ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line",
    ".debug_ranges", ".debug_line_str", ".debug_addr",   ".debug_rnglists", ".debug_aranges",     ".gnu_debugaltlink"};

struct StoredSection {
  std::string_view name;
  std::string_view bytes;
  Elf64_Word method = kStoredPlain;
  uint64_t size = 0;
};

std::vector<StoredSection> needed_sections(const ElfFile& file, std::string_view contents) {
  std::vector<StoredSection> sections;
  for (std::string_view name : kNeededSections) {
    const ElfFile::Section* section = file.section(name);
    if (!section || section->header.sh_offset > contents.size()) continue;
    StoredSection stored{name, contents.substr(section->header.sh_offset, section->header.sh_size)};
    stored.size = stored.bytes.size();
    if (section->header.sh_flags & SHF_COMPRESSED) {
      Elf64_Chdr header;
      if (stored.bytes.size() < sizeof header) continue;
      std::memcpy(&header, stored.bytes.data(), sizeof header);
      if (header.ch_type == kStoredPlain || header.ch_size > kLargestSection) continue;
      stored = {name, stored.bytes.substr(sizeof header), header.ch_type, header.ch_size};
    }
    sections.push_back(stored);
  }
  return sections;
}

bool unpack(const StoredSection& section, char* into) {
  if (section.method == kStoredPlain) return section.bytes.copy(into, section.size) == section.size;
  if (section.method == kStoredZstd) {
    return ZSTD_decompress(into, section.size, section.bytes.data(), section.bytes.size()) == section.size;
  }
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return libdeflate_zlib_decompress(inflater.get(), section.bytes.data(), section.bytes.size(), into, section.size,
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

DwarfFile::DwarfFile(const ElfFile& file) {
  bool compressed = std::any_of(file.sections().begin(), file.sections().end(),
                                [](const ElfFile::Section& one) { return one.header.sh_flags & SHF_COMPRESSED; });
  elf_ = compressed ? inflate(file) : file.map();
  if (elf_) dwarf_ = dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr);
}

DwarfFile::~DwarfFile() {
  dwarf_end(dwarf_);
  elf_.reset();
  if (image_) munmap(image_, image_size_);
}

// The image is: file header, section headers, contents, section names.
ElfHandle DwarfFile::inflate(const ElfFile& file) {
  ElfHandle mapped = file.map();
  size_t file_size = 0;
  const char* contents = elf_rawfile(mapped.get(), &file_size);
  Elf64_Ehdr header;
  if (!contents || !gelf_getehdr(mapped.get(), &header)) return nullptr;
  std::vector<StoredSection> sections = needed_sections(file, {contents, file_size});

  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  uint64_t end = sizeof header + (sections.size() + 2) * sizeof(Elf64_Shdr);
  for (const StoredSection& section : sections) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = SHT_PROGBITS,
                       .sh_offset = end,
                       .sh_size = section.size});
    names.append(section.name).push_back('\0');
    end += section.size;
  }
  headers.push_back({.sh_type = SHT_STRTAB, .sh_offset = end, .sh_size = names.size()});
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = sizeof header;
  header.e_shnum = headers.size();
  header.e_shstrndx = headers.size() - 1;

  // Faulting the image in by small pages would cost half as much again as inflating it.
  image_size_ = (end + names.size() + kHugePage - 1) / kHugePage * kHugePage;
  void* image = mmap(nullptr, image_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (image == MAP_FAILED) return nullptr;
  image_ = static_cast<char*>(image);
  if (end > kHugePage) madvise(image_, image_size_, MADV_HUGEPAGE);

  std::memcpy(image_, &header, sizeof header);
  std::memcpy(image_ + sizeof header, headers.data(), headers.size() * sizeof(Elf64_Shdr));
  names.copy(image_ + end, names.size());
  for (size_t index = 0; index < sections.size(); ++index) {
    if (!unpack(sections[index], image_ + headers[index + 1].sh_offset)) return nullptr;
  }
  return ElfHandle(elf_memory(image_, image_size_));
}

}  // namespace heapscope::symbols
