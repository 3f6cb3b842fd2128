#include "record/events/mapped_file.h"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <string>

#include "process/mapping.h"
#include "process/proc_files.h"
#include "symbols/elf_file.h"

namespace heapscope::record {
namespace {

std::string page_at(const Descriptor& file, uint64_t offset) {
  std::string page(kPageSize, '\0');
  return pread(file.get(), page.data(), page.size(), static_cast<off_t>(offset)) > 0 ? page : std::string();
}

// Linkers put the build id into a file's first page, so two files with that page in common are the same build.
bool is_same_build(const std::string& mapped_page, const Descriptor& file) {
  constexpr std::string_view kBuildIdNote("\3\0\0\0GNU\0", 8);  // its type and its owner
  return mapped_page.find(kBuildIdNote) != std::string::npos && page_at(file, 0) == mapped_page;
}

}  // namespace

MappedFile find_mapped_file(int pid, uint64_t bias, uint64_t dynamic_section, Descriptor named) {
  // The process waits for this at each dlopen, and may have many thousands of mappings, so they are read last.
  if (is_same_build(page_at(process::open_proc_file(pid, "mem"), bias), named)) return {std::move(named)};

  const int tid = process::running_thread_of(pid);
  const std::vector<process::Mapping> mappings = process::parse_mappings(process::read_proc_file(tid, "maps"));
  const process::Mapping* mapping = process::find_mapping(mappings, dynamic_section);
  if (mapping == nullptr) return {std::move(named)};  // the process is closed to us, or has ended

  // Only a privileged user may open this.
  const std::string link = fmt::format("map_files/{:x}-{:x}", mapping->range.begin, mapping->range.end);
  if (Descriptor file = process::open_proc_file(tid, link)) return {std::move(file)};

  struct stat status {};
  if (fstat(named.get(), &status) == 0 && status.st_ino == mapping->inode) return {std::move(named)};

  // The kernel's name follows a file that is renamed. It starts at our root, or at that of another mount namespace.
  std::string page = page_at(process::open_proc_file(tid, "mem"), bias);
  if (!page.starts_with(ELFMAG)) page.clear();
  for (const std::string& path : {fmt::format("/proc/{}/root{}", tid, mapping->name), mapping->name}) {
    Descriptor file = open_for_reading(path);
    if (file && page_at(file, 0).starts_with(page.substr(0, sizeof(Elf64_Ehdr)))) return {std::move(file)};
  }
  if (is_same_build(page, named)) return {std::move(named)};
  return {page.empty() ? Descriptor() : symbols::file_of_first_page(std::move(page)), true};
}

}  // namespace heapscope::record
