#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.h"

namespace heapscope::symbols {

struct ElfCloser {
  void operator()(Elf* elf) const { elf_end(elf); }
};
using ElfHandle = std::unique_ptr<Elf, ElfCloser>;

// The headers of a 64-bit ELF file. Any other file has no sections and no segments.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    Elf_Scn* handle = nullptr;
    GElf_Shdr header{};

    bool is_compressed() const { return (header.sh_flags & SHF_COMPRESSED) != 0 || name.starts_with(".zdebug_"); }
  };

  ElfFile(Descriptor file, std::string path);

  Elf* elf() const { return elf_.get(); }
  const std::string& path() const { return path_; }
  std::filesystem::path real_path() const;  // without symbolic links, in the mount namespace that it was opened in
  const std::string& build_id() const { return build_id_; }
  const std::vector<GElf_Phdr>& program_headers() const { return program_headers_; }
  const std::vector<Section>& sections() const { return sections_; }  // those that have contents
  const Section* section(std::string_view name) const;
  bool has_dwarf() const { return section(".debug_info") || section(".zdebug_info"); }

  Descriptor duplicate() const { return Descriptor(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)); }

  std::vector<uint8_t> read(uint64_t offset, size_t size) const;  // fewer where the file ends

  // The whole file, mapped.
  ElfHandle map() const;

  // A plugin may be overwritten in place while the program runs. Its names would then be another file's, and
  // touching a mapping of it may fault.
  bool was_overwritten() const;

 private:
  Descriptor file_;
  std::string path_;
  struct stat opened_as_ {};
  ElfHandle elf_;
  std::string build_id_;
  std::vector<GElf_Phdr> program_headers_;
  std::vector<Section> sections_;
};

std::string to_hexadecimal(const void* bytes, size_t size);

std::string path_of_descriptor(const Descriptor& file);

// A file without a name that has these contents; invalid if it cannot be made.
Descriptor file_in_memory(std::string_view contents);

// A module's first page as a file without sections, whose table is not mapped. That gives its segments and build id.
Descriptor file_of_first_page(std::string page);

}  // namespace heapscope::symbols
