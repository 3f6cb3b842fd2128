#include "symbols/elf_file.h"

#include <absl/strings/escaping.h>
#include <elfutils/libdwelf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace heapscope::symbols {

std::string to_hexadecimal(const void* bytes, size_t size) {
  return absl::BytesToHexString({static_cast<const char*>(bytes), size});
}

std::string path_of_descriptor(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

Descriptor file_in_memory(std::string_view contents) {
  Descriptor file(memfd_create("elf", MFD_CLOEXEC));
  const bool is_written = pwrite(file.get(), contents.data(), contents.size(), 0) == std::ssize(contents);
  return is_written ? std::move(file) : Descriptor();
}

Descriptor file_of_first_page(std::string page) {
  Elf64_Ehdr header;
  std::memcpy(&header, page.data(), sizeof header);
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  std::memcpy(page.data(), &header, sizeof header);
  return file_in_memory(page);
}

ElfFile::ElfFile(Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
  [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT);
  if (fstat(file_.get(), &opened_as_) != 0 || !S_ISREG(opened_as_.st_mode)) return;
  elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
  if (gelf_getclass(elf()) != ELFCLASS64) {
    elf_.reset();
    return;
  }

  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf(), index, &segment); ++index) program_headers_.push_back(segment);

  size_t names = 0;
  elf_getshdrstrndx(elf(), &names);
  for (Elf_Scn* handle = nullptr; (handle = elf_nextscn(elf(), handle));) {
    GElf_Shdr header;
    if (!gelf_getshdr(handle, &header) || header.sh_type == SHT_NOBITS || header.sh_size == 0) continue;
    if (const char* name = elf_strptr(elf(), names, header.sh_name)) sections_.push_back({name, handle, header});
  }

  const void* id = nullptr;
  if (ssize_t size = dwelf_elf_gnu_build_id(elf(), &id); size > 0) build_id_ = to_hexadecimal(id, size);
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
  auto found = std::find_if(sections_.begin(), sections_.end(), [&](const Section& one) { return one.name == name; });
  return found == sections_.end() ? nullptr : &*found;
}

std::filesystem::path ElfFile::real_path() const {
  std::error_code error;
  std::filesystem::path real = std::filesystem::read_symlink(path_of_descriptor(file_), error);
  return error || opened_as_.st_nlink == 0 ? std::filesystem::path(path_) : real;
}

std::vector<uint8_t> ElfFile::read(uint64_t offset, size_t size) const {
  std::vector<uint8_t> bytes(std::min<uint64_t>(size, opened_as_.st_size));
  bytes.resize(std::max<ssize_t>(pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), 0));
  return bytes;
}

ElfHandle ElfFile::map() const { return ElfHandle(elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr)); }

bool ElfFile::was_overwritten() const {
  struct stat now {};
  return fstat(file_.get(), &now) != 0 || now.st_size != opened_as_.st_size ||
         now.st_mtim.tv_sec != opened_as_.st_mtim.tv_sec || now.st_mtim.tv_nsec != opened_as_.st_mtim.tv_nsec;
}

}  // namespace heapscope::symbols
