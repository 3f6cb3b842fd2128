#include "symbols/stored_sections.h"

#include <endian.h>
#include <libdeflate.h>
#include <zstd.h>

#include <cstring>
#include <memory>
#include <vector>

namespace heapscope::symbols {
namespace {

using Method = StoredSection::Method;

constexpr uint64_t kLargestSection = uint64_t{16} << 30;

std::optional<StoredSection> with_elf_header(std::string_view name, std::string_view bytes) {
  constexpr Elf64_Word kZstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack
  Elf64_Chdr header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.ch_size > kLargestSection) return std::nullopt;
  return StoredSection{name, bytes.substr(sizeof header), header.ch_type == kZstd ? Method::kZstd : Method::kZlib,
                       header.ch_size};
}

// "ZLIB", and then the size with its highest byte first.
std::optional<StoredSection> with_gnu_header(std::string_view name, std::string_view bytes) {
  constexpr std::string_view kMagic = "ZLIB";
  uint64_t size = 0;
  if (!bytes.starts_with(kMagic) || bytes.size() < kMagic.size() + sizeof size) return std::nullopt;
  std::memcpy(&size, bytes.data() + kMagic.size(), sizeof size);
  if (be64toh(size) > kLargestSection) return std::nullopt;
  return StoredSection{name, bytes.substr(kMagic.size() + sizeof size), Method::kZlib, be64toh(size)};
}

// Besides the given sections, an image has the empty first one and the table of names.
size_t headers_size(size_t sections) { return sizeof(Elf64_Ehdr) + (sections + 2) * sizeof(Elf64_Shdr); }

}  // namespace

bool StoredSection::unpack(char* into) const {
  if (method == Method::kPlain) return bytes.copy(into, size) == size;
  if (method == Method::kZstd) return ZSTD_decompress(into, size, bytes.data(), bytes.size()) == size;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return libdeflate_zlib_decompress(inflater.get(), bytes.data(), bytes.size(), into, size, nullptr) ==
         LIBDEFLATE_SUCCESS;
}

StoredSections::StoredSections(const ElfFile& file) : file_(file), mapped_(file.map()) {
  size_t size = 0;
  if (const char* bytes = elf_rawfile(mapped_.get(), &size)) bytes_ = {bytes, size};
}

std::optional<StoredSection> StoredSections::find(std::string_view name) const {
  const ElfFile::Section* section = file_.section(name);
  if (!section) section = file_.section(std::string(name).insert(1, "z"));
  if (!section || section->header.sh_offset > bytes_.size()) return std::nullopt;
  const std::string_view bytes = bytes_.substr(section->header.sh_offset, section->header.sh_size);
  if (section->name != name) return with_gnu_header(name, bytes);
  return section->is_compressed() ? with_elf_header(name, bytes) : StoredSection{name, bytes};
}

std::string_view StoredSections::contents(std::string_view name) {
  const std::optional<StoredSection> section = find(name);
  if (!section) return {};
  if (section->method == Method::kPlain) return section->bytes;
  std::string& unpacked = unpacked_.emplace_back(section->size, '\0');
  return section->unpack(unpacked.data()) ? std::string_view(unpacked) : std::string_view();
}

size_t image_size(std::span<const StoredSection> sections) {
  size_t size = headers_size(sections.size()) + 1;
  for (const StoredSection& section : sections) size += section.size + section.name.size() + 1;
  return size;
}

// The image is: file header, section headers, contents, section names.
bool write_image(const ElfFile& model, std::span<const StoredSection> sections, char* into) {
  Elf64_Ehdr header;
  if (!gelf_getehdr(model.elf(), &header)) return false;
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  uint64_t end = headers_size(sections.size());
  for (const StoredSection& section : sections) {
    if (!section.unpack(into + end)) return false;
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
  std::memcpy(into, &header, sizeof header);
  std::memcpy(into + sizeof header, headers.data(), headers.size() * sizeof(Elf64_Shdr));
  names.copy(into + end, names.size());
  return true;
}

}  // namespace heapscope::symbols
