// Reads any file as a core. It has to be refused with an Error, or to give an image that keeps the promises of one.
#include <sys/procfs.h>
#include <zstd.h>

#include <cstdlib>
#include <fstream>

#include "platform/native/machine.h"
#include "process/core/core_dump.h"
#include "support/error.h"
#include "symbols/elf_file.h"

namespace heapscope::process {
namespace {

void insist(bool holds) {
  if (!holds) std::abort();
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string note(uint32_t type, const std::string& owner, std::string contents) {
  const Elf64_Nhdr header = {static_cast<uint32_t>(owner.size() + 1), static_cast<uint32_t>(contents.size()), type};
  contents.resize(round_up(contents.size(), 4));
  return bytes_of(header) + owner + std::string(4 - owner.size() % 4, '\0') + contents;
}

// The headers, the notes, and zeros up to the end of the page.
std::string first_page(uint16_t type, std::vector<Elf64_Phdr> segments, const std::string& notes) {
  const uint64_t notes_at = sizeof(Elf64_Ehdr) + (segments.size() + 1) * sizeof(Elf64_Phdr);
  segments.push_back({.p_type = PT_NOTE, .p_offset = notes_at, .p_filesz = notes.size(), .p_align = 4});
  std::string page = bytes_of(Elf64_Ehdr{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                         .e_type = type,
                                         .e_machine = platform::kElfMachine,
                                         .e_version = EV_CURRENT,
                                         .e_phoff = sizeof(Elf64_Ehdr),
                                         .e_phentsize = sizeof(Elf64_Phdr),
                                         .e_phnum = static_cast<uint16_t>(segments.size())});
  for (const Elf64_Phdr& segment : segments) page += bytes_of(segment);
  page += notes;
  page.resize(kPageSize);
  return page;
}

// A real core is too large to mutate well, and has the environment of whoever made it.
std::string small_core() {
  constexpr uint64_t kCode = 0x10000, kData = 0x11000, kStack = 0x20000, kPage = kPageSize;
  const uint64_t auxiliary[] = {AT_PHDR, kCode + 64, AT_RANDOM, kStack, AT_NULL, 0};
  const uint64_t files[] = {2, kPage, kCode, kData, 0, kData, kData + kPage, 1};
  const char paths[] = "/missing/libc.so.6\0/missing/libc.so.6";
  const std::string notes =
      note(NT_PRSTATUS, "CORE", bytes_of(elf_prstatus{})) + note(NT_PRPSINFO, "CORE", bytes_of(elf_prpsinfo{})) +
      note(NT_AUXV, "CORE", bytes_of(auxiliary)) + note(NT_FILE, "CORE", bytes_of(files) + bytes_of(paths)) +
      note(NT_X86_XSTATE, "LINUX", std::string(200, 'x'));
  return first_page(ET_CORE,
                    {{PT_LOAD, PF_R, kPage, kCode, 0, kPage, kPage},
                     {PT_LOAD, PF_R | PF_W, 2 * kPage, kStack, 0, 64, 2 * kPage}},
                    notes) +
         first_page(ET_DYN, {{PT_LOAD, PF_R, 0, 0, 0, 500, 500}, {PT_LOAD, PF_R | PF_W, kPage, kPage, 0, 8, 16}},
                    note(NT_GNU_BUILD_ID, "GNU", "12345678")) +
         std::string(64, 's');
}

void check(const ProcessImage& image) {
  uint64_t end = 0;
  for (const Mapping& mapping : image.mappings) {
    insist(end <= mapping.range.begin && mapping.range.begin < mapping.range.end);
    end = mapping.range.end;
    std::vector<Range> parts;
    image.memory->add_written_parts(mapping, mapping.range, parts);
    for (const Range part : parts) {
      insist(part.size() != 0 && overlap(part, mapping.range) == part);
      insist(image.memory->read_value<char>(part.begin) && image.memory->read_value<char>(part.end - 1));
    }
  }
}

}  // namespace
}  // namespace heapscope::process

// Puts the seeds into the corpus.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::string corpus = (*arguments)[*count - 1], core = heapscope::process::small_core();
  std::string packed(ZSTD_compressBound(core.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), core.data(), core.size(), 1));
  if (*count < 2 || corpus.starts_with('-')) return 0;
  std::ofstream(corpus + "/plain") << core;
  std::ofstream(corpus + "/packed") << packed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heapscope;
  const Descriptor file = symbols::file_in_memory({reinterpret_cast<const char*>(data), size});
  try {
    process::CoreDump core(symbols::path_of_descriptor(file), {});
    process::check(core.image());
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
