#include "symbols/debug_search.h"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <lzma.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "symbols/stored_sections.h"

namespace heapscope::symbols {
namespace {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;

// The first file that `accepts` holds for. Each path is tried as the process sees it, and as we do.
template <typename Predicate>
std::unique_ptr<ElfFile> find_first(const Paths& paths, const DebugPlaces& places, Predicate accepts) {
  for (const Path& path : paths) {
    for (const std::string& root : {places.root ? path_of_descriptor(*places.root) + '/' : "", std::string()}) {
      Descriptor opened = open_for_reading(root + path.native());
      if (!opened) continue;
      auto file = std::make_unique<ElfFile>(std::move(opened), path);
      if (accepts(*file)) return file;
    }
  }
  return nullptr;
}

Paths paths_by_build_id(std::string_view id, const DebugPlaces& places) {
  if (id.size() < 3) return {};
  Paths paths;
  for (const std::string& directory : places.directories) {
    paths.emplace_back(fmt::format("{}/.build-id/{}/{}.debug", directory, id.substr(0, 2), id.substr(2)));
  }
  return paths;
}

std::unique_ptr<ElfFile> find_given(const std::string& id, const DebugPlaces& places) {
  Descriptor given = places.open_given && !id.empty() ? places.open_given(id) : Descriptor();
  return given ? std::make_unique<ElfFile>(std::move(given), id + ".debug") : nullptr;
}

std::unique_ptr<ElfFile> find_by_build_id(std::string_view id, const DebugPlaces& places) {
  return find_first(paths_by_build_id(id, places), places, [&](const ElfFile& file) { return file.build_id() == id; });
}

// Where a file of this name that belongs to the module may lie.
Paths paths_near(const ElfFile& module, const Path& name, const DebugPlaces& places) {
  const Path home = module.real_path().parent_path();
  Paths paths = {home / name, home / ".debug" / name};
  for (const std::string& directory : places.directories) paths.push_back(directory / home.relative_path() / name);
  return paths;
}

uint32_t checksum_of(const ElfFile& file) {
  ElfHandle mapped = file.map();
  size_t size = 0;
  const char* bytes = elf_rawfile(mapped.get(), &size);
  return libdeflate_crc32(0, bytes, size);
}

struct SharedFileLink {
  std::string path;
  std::string id;
};

// DWARF 5's form of the link: a version of two bytes, a flag, the path, a length and the id. The shared file has the
// same section, with the same id.
SharedFileLink supplementary_link(const ElfFile& file) {
  constexpr size_t kPathOffset = 3;
  if (!file.section(".debug_sup") && !file.section(".zdebug_sup")) return {};
  StoredSections sections(file);
  const std::string_view link = sections.contents(".debug_sup");
  const size_t path_end = link.find('\0', kPathOffset);
  if (path_end == std::string_view::npos || path_end + 2 >= link.size()) return {};
  const std::string_view id = link.substr(path_end + 2);
  return {std::string(link.substr(kPathOffset, path_end - kPathOffset)), to_hexadecimal(id.data(), id.size())};
}

SharedFileLink shared_file_link(const ElfFile& file, Dwarf* dwarf) {
  const char* path = nullptr;
  const void* id = nullptr;
  const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id);
  return id_size > 0 ? SharedFileLink{path, to_hexadecimal(id, id_size)} : supplementary_link(file);
}

// Empty if it is damaged, or larger than any table of symbols.
std::string unpack_xz(std::string_view packed) {
  constexpr size_t kLargest = 1 << 30;
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret status = lzma_stream_decoder(&stream, kLargest, 0);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string unpacked;
  while (status == LZMA_OK && unpacked.size() < kLargest) {
    std::array<uint8_t, 1 << 16> piece;
    stream.next_out = piece.data();
    stream.avail_out = piece.size();
    status = lzma_code(&stream, LZMA_FINISH);
    unpacked.append(piece.data(), stream.next_out);
  }
  lzma_end(&stream);
  return status == LZMA_STREAM_END ? std::move(unpacked) : std::string();
}

}  // namespace

Descriptor open_debug_file(std::string_view build_id, const DebugPlaces& places) {
  const auto file = find_by_build_id(build_id, places);
  return file ? file->duplicate() : Descriptor();
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& module, const DebugPlaces& places) {
  if (auto file = find_given(module.build_id(), places)) return file;
  if (auto file = find_by_build_id(module.build_id(), places)) return file;

  GElf_Word checksum = 0;
  const char* link = module.section(".gnu_debuglink") ? dwelf_elf_gnu_debuglink(module.elf(), &checksum) : nullptr;
  if (!link) return nullptr;
  return find_first(paths_near(module, link, places), places, [&](const ElfFile& file) {
    if (!file.has_dwarf() && !file.section(".symtab")) return false;
    return module.build_id().empty() ? checksum_of(file) == checksum : file.build_id() == module.build_id();
  });
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, Dwarf* dwarf, const DebugPlaces& places) {
  const SharedFileLink link = shared_file_link(file, dwarf);
  if (link.id.empty()) return nullptr;
  if (auto given = find_given(link.id, places)) return given;
  const auto is_linked = [&](const ElfFile& shared) {
    return shared.build_id() == link.id || supplementary_link(shared).id == link.id;
  };
  Paths paths = paths_by_build_id(link.id, places);
  paths.insert(paths.begin(), file.real_path().parent_path() / link.path);
  if (auto shared = find_first(paths, places, is_linked); shared || !places.open_elsewhere) return shared;
  auto shared = std::make_unique<ElfFile>(places.open_elsewhere(link.id), link.path);
  return is_linked(*shared) ? std::move(shared) : nullptr;
}

std::string shared_debug_file_path(const ElfFile& file, Dwarf* dwarf) { return shared_file_link(file, dwarf).path; }

std::unique_ptr<ElfFile> find_embedded_symbols(const ElfFile& module) {
  if (!module.section(".gnu_debugdata") || module.was_overwritten()) return nullptr;
  const std::string bytes = unpack_xz(StoredSections(module).contents(".gnu_debugdata"));
  return std::make_unique<ElfFile>(file_in_memory(bytes), module.path());
}

std::vector<std::unique_ptr<ElfFile>> find_packages(const ElfFile& module, const ElfFile& debug_file,
                                                    const DebugPlaces& places) {
  Paths paths = paths_near(module, module.real_path().filename() += ".dwp", places);
  for (const Path& path : {Path(module.path()) += ".dwp", debug_file.real_path() += ".dwp",
                           debug_file.real_path().replace_extension(".dwp")}) {
    if (std::find(paths.begin(), paths.end(), path) == paths.end()) paths.push_back(path);
  }
  std::vector<std::unique_ptr<ElfFile>> packages;
  for (const Path& path : paths) {
    auto file =
        find_first({path}, places, [](const ElfFile& one) { return one.section(".debug_cu_index") != nullptr; });
    if (file) packages.push_back(std::move(file));
  }
  return packages;
}

Descriptor open_split_file(const ElfFile& module, std::string_view compiler_directory, std::string_view name,
                           const DebugPlaces& places) {
  // Appending an absolute path replaces what went before.
  const Path home = module.real_path().parent_path();
  const Paths paths = {home / compiler_directory / name, home / name, home / Path(name).filename(),
                       Path(compiler_directory) / name};
  const auto file = find_first(paths, places, [](const ElfFile& one) { return one.elf() != nullptr; });
  return file ? file->duplicate() : Descriptor();
}

}  // namespace heapscope::symbols
