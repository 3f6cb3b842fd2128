#include "symbols/debug_search.h"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <filesystem>

#include "symbols/module_file.h"

namespace heapscope::symbols {
namespace {

std::unique_ptr<ElfFile> open_elf(const std::string& path) {
  return std::make_unique<ElfFile>(open_for_reading(path), path);
}

std::unique_ptr<ElfFile> find_by_build_id(std::string_view id, std::span<const std::string> directories) {
  if (id.size() < 3) return nullptr;
  for (const std::string& directory : directories) {
    auto file = open_elf(fmt::format("{}/.build-id/{}/{}.debug", directory, id.substr(0, 2), id.substr(2)));
    if (file->build_id() == id) return file;
  }
  return nullptr;
}

uint32_t checksum_of(const ElfFile& file) {
  ElfHandle mapped = file.map();
  size_t size = 0;
  const char* bytes = elf_rawfile(mapped.get(), &size);
  return libdeflate_crc32(0, bytes, size);
}

std::filesystem::path real_directory_of(const ElfFile& file) {
  std::error_code error;
  std::filesystem::path real = std::filesystem::canonical(file.path(), error);
  return (error ? std::filesystem::path(file.path()) : real).parent_path();
}

}  // namespace

Descriptor open_debug_file(std::string_view build_id, std::span<const std::string> debug_directories) {
  auto file = find_by_build_id(build_id, debug_directories);
  return file ? open_for_reading(file->path()) : Descriptor();
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& module, std::span<const std::string> debug_directories) {
  if (auto file = find_by_build_id(module.build_id(), debug_directories)) return file;

  GElf_Word checksum = 0;
  const char* link = module.section(".gnu_debuglink") ? dwelf_elf_gnu_debuglink(module.elf(), &checksum) : nullptr;
  if (!link) return nullptr;
  std::filesystem::path home = real_directory_of(module);
  std::vector<std::filesystem::path> places = {home, home / ".debug"};
  for (const std::string& directory : debug_directories) places.push_back(directory / home.relative_path());
  for (const auto& place : places) {
    auto file = open_elf(place / link);
    if (!file->has_dwarf() && !file->section(".symtab")) continue;
    if (module.build_id().empty() ? checksum_of(*file) == checksum : file->build_id() == module.build_id()) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, Dwarf* dwarf,
                                                std::span<const std::string> debug_directories) {
  const char* link = nullptr;
  const void* id_bytes = nullptr;
  ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id_bytes);
  if (id_size <= 0) return nullptr;
  std::string id = to_hexadecimal(id_bytes, id_size);
  auto shared = open_elf(real_directory_of(file) / link);
  return shared->build_id() == id ? std::move(shared) : find_by_build_id(id, debug_directories);
}

}  // namespace heapscope::symbols
