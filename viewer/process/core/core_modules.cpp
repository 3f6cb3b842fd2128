#include "process/core/core_modules.h"

#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "symbols/elf_file.h"

namespace heapscope::process {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

const CoreFile::MappedFile* file_mapped_at(const CoreFile& core, uint64_t address) {
  const auto found =
      std::ranges::partition_point(core.files, [&](const auto& file) { return file.range.end <= address; });
  return found != core.files.end() && found->range.contains(address) ? &*found : nullptr;
}

std::vector<GElf_Phdr> loads_of(const symbols::ElfFile& file) {
  std::vector<GElf_Phdr> loads = file.program_headers();
  std::erase_if(loads, [](const GElf_Phdr& header) { return header.p_type != PT_LOAD; });
  return loads;
}

// Finds where the module lies. False for a file that the program has mapped as data, as a backtrace library does.
bool place(CoreModule& module, uint64_t start, const CoreFile& core) {
  if (module.loads.empty()) return false;
  module.bias = start - round_down(module.loads.front().p_vaddr, kPageSize);
  module.range = {start, start};
  const CoreFile::MappedFile* first = file_mapped_at(core, start);
  for (const GElf_Phdr& load : module.loads) {
    const Range range = {module.bias + load.p_vaddr, module.bias + load.p_vaddr + load.p_memsz};
    if (range.begin < module.range.end || range.end < range.begin || load.p_filesz > load.p_memsz) return false;
    module.range.end = range.end;
    if (first == nullptr || load.p_filesz == 0 || (load.p_flags & PF_W) == 0) continue;
    const CoreFile::MappedFile* data = file_mapped_at(core, range.begin);
    if (data == nullptr || data == first || data->path != first->path ||
        data->offset + (range.begin - data->range.begin) != load.p_offset) {
      return false;
    }
  }
  module.range.end = round_up(module.range.end, kPageSize);
  return module.range.end > start;
}

// Merely opening a device can have effects, and the files of /proc, which claim to be empty, are of other processes.
Descriptor open_candidate(const std::string& path) {
  std::error_code not_regular;
  const uintmax_t size = std::filesystem::file_size(path, not_regular);
  return !not_regular && size >= sizeof(Elf64_Ehdr) ? open_for_reading(path) : Descriptor();
}

// A separate debug file has the module's build id too, but not its segments.
bool is_same_build(const symbols::ElfFile& file, const CoreModule& module, const std::string& build_id,
                   std::string_view first_page) {
  const std::vector<GElf_Phdr> loads = loads_of(file);
  const auto is_same = [](const GElf_Phdr& a, const GElf_Phdr& b) { return std::memcmp(&a, &b, sizeof a) == 0; };
  if (file.build_id() != build_id || !std::ranges::equal(loads, module.loads, is_same)) return false;
  if (!build_id.empty()) return true;
  std::string page(kPageSize, '\0');
  return pread(file.duplicate().get(), page.data(), page.size(), 0) > 0 && page == first_page;
}

void find_file(CoreModule& module, const std::string& build_id, std::string_view first_page, const FilePlaces& places) {
  const bool was_deleted = module.path.ends_with(kDeleted);
  module.path = std::string(absl::StripSuffix(module.path, {kDeleted.data(), kDeleted.size()}));
  std::vector<std::string> paths;
  if (module.path.starts_with('/')) {
    if (!places.root.empty()) paths.push_back(places.root + module.path);
    if (!was_deleted || !build_id.empty()) paths.push_back(module.path);
  }
  const size_t by_path = paths.size();
  if (places.paths_of) std::ranges::copy(places.paths_of(build_id), std::back_inserter(paths));

  std::string other_build;
  for (size_t index = 0; index < paths.size(); ++index) {
    Descriptor opened = open_candidate(paths[index]);
    if (!opened) continue;
    const symbols::ElfFile file(std::move(opened), paths[index]);
    if (is_same_build(file, module, build_id, first_page)) {
      module.file = file.duplicate();
      module.has_whole_file = true;
      if (module.path.empty()) module.path = paths[index];
      if (build_id.empty()) module.note = paths[index] + " has no build id, so it was matched by its first page alone";
      return;
    }
    if (index < by_path && other_build.empty()) other_build = paths[index];
  }
  if (module.path.empty()) module.path = fmt::format("module at {:#x}", module.range.begin);
  module.note = fmt::format(
      "{}; give the file{} with --root or --debug",
      other_build.empty() ? module.path + " was not found" : other_build + " is not the core's build, and was not used",
      build_id.empty() ? "" : " of build id " + build_id);
}

}  // namespace

std::vector<CoreModule> find_core_modules(const CoreFile& core, Memory& dumped, const FilePlaces& places) {
  std::vector<CoreModule> modules;
  std::string page(kPageSize, '\0');
  for (const CoreFile::Segment& segment : core.segments) {
    const uint64_t start = segment.range.begin;
    if (modules.size() == protocol::kMaxModuleId) break;
    if (!modules.empty() && start < modules.back().range.end) continue;
    // gdb writes the notes last, so a truncated core from gdb has no list of files.
    const CoreFile::MappedFile* mapped = file_mapped_at(core, start);
    if (!core.files.empty() && (mapped == nullptr || mapped->offset != 0)) continue;
    if (dumped.read(start, std::as_writable_bytes(std::span(page))) != kPageSize || !page.starts_with(ELFMAG)) continue;

    const symbols::ElfFile headers(symbols::file_of_first_page(page), "");
    CoreModule module = {.path = mapped != nullptr ? mapped->path : "", .loads = loads_of(headers)};
    if (!place(module, start, core)) continue;
    module.file = headers.duplicate();
    find_file(module, headers.build_id(), page, places);
    modules.push_back(std::move(module));
  }
  return modules;
}

}  // namespace heapscope::process
