#pragma once

#include <alloca.h>
#include <elf.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "common/preloading.h"

namespace heapscope::protocol {

// Calls `accept` with each path that execvp would try for this name, until it returns true. `folders` is the value of
// PATH, or null. It takes no more of the stack than execvp does.
template <typename Accept>
bool search_path(const char* name, const char* folders, Accept accept) {
  if (std::strchr(name, '/') != nullptr) return accept(name);
  const std::string_view list = folders != nullptr ? folders : "/bin:/usr/bin";
  const size_t name_size = std::strlen(name) + 1, room = std::min<size_t>(list.size() + 1 + name_size, PATH_MAX);
  auto* path = static_cast<char*>(alloca(room));
  return any_entry(list, ":", [&](std::string_view folder) {
    if (folder.size() + 1 + name_size > room) return false;
    char* end = std::copy(folder.begin(), folder.end(), path);
    if (!folder.empty()) *end++ = '/';
    std::memcpy(end, name, name_size);
    return accept(path);
  });
}

// A sanitizer's runtime takes over malloc, and fails at start-up if another library has done so.
inline bool is_sanitizer_runtime(std::string_view file_name) {
  for (const char* runtime : {"libasan.", "libtsan.", "liblsan.", "libclang_rt.asan", "libclang_rt.tsan"}) {
    if (file_name.starts_with(runtime)) return true;
  }
  return false;
}

// In what follows, a File is made from a path, and its `read(offset, bytes, size)` is as pread.

inline constexpr int kNestedScripts = 4;  // as the kernel allows
using ScriptLine = char[256];

// The path after "#!", within `line`; null if the file is no script.
template <typename File>
const char* interpreter_of_script(const File& file, ScriptLine& line) {
  const long length = file.read(0, line, sizeof line - 1);
  if (length < 2 || line[0] != '#' || line[1] != '!') return nullptr;
  line[length] = '\0';
  // Not with strspn, which a sanitizer intercepts: the library calls this before one has started.
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  char* const path = std::find_if_not(line + 2, line + length, is_blank);
  *std::find_if(path, line + length, [&](char letter) { return is_blank(letter) || letter == '\n'; }) = '\0';
  return path;
}

// The linker gives this name to the header of the file that it makes.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;
inline Elf64_Half own_elf_machine() { return __ehdr_start.e_machine; }

// What an ELF file asks of the loader, read through a small window so that it takes few system calls and little stack.
template <typename File>
class DynamicFacts {
 public:
  explicit DynamicFacts(const File& file) : file_(file) {
    Elf64_Ehdr header;
    is_elf = read(0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    is_for_this_processor = is_elf && header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == own_elf_machine();
    if (!is_for_this_processor) return;

    Elf64_Phdr segment, dynamic = {}, first_load = {};
    for (int i = 0; i < header.e_phnum && read(header.e_phoff + i * sizeof segment, segment); ++i) {
      if (segment.p_type == PT_INTERP) loader_path = segment.p_offset;
      if (segment.p_type == PT_DYNAMIC) dynamic = segment;
      if (segment.p_type == PT_LOAD && first_load.p_type != PT_LOAD) first_load = segment;
    }
    Elf64_Dyn entry;
    for (uint64_t at = 0; at < dynamic.p_filesz && read(dynamic.p_offset + at, entry) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
      has_soname |= entry.d_tag == DT_SONAME;
      if (entry.d_tag == DT_STRTAB) names = entry.d_un.d_ptr - first_load.p_vaddr + first_load.p_offset;
      if (entry.d_tag == DT_STRSZ) names_size = entry.d_un.d_val;
      if (entry.d_tag == DT_NEEDED && first_needed == 0) first_needed = entry.d_un.d_val;
    }
  }

  // Valid until the next call. A text that is longer than half the window may be cut.
  std::string_view text_at(uint64_t offset) {
    const std::string_view bytes = bytes_at(offset, sizeof window_ / 2);
    return {bytes.data(), strnlen(bytes.data(), bytes.size())};
  }

  bool has_name(std::string_view wanted) {
    for (uint64_t at = 0; at < names_size && !bytes_at(names + at, 1).empty();) {
      const std::string_view name = text_at(names + at);
      if (name == wanted) return true;
      at += name.size() + 1;
    }
    return false;
  }

  bool is_elf = false, is_for_this_processor = false, has_soname = false;
  uint64_t loader_path = 0, names = 0, names_size = 0;  // offsets in the file, and a size
  uint64_t first_needed = 0;                            // an offset among the names

 private:
  // All that the window holds from there on, which is at least `size` bytes if the file has them.
  std::string_view bytes_at(uint64_t offset, size_t size) {
    if (offset - window_start_ > window_size_ || offset - window_start_ + size > window_size_) {
      window_start_ = offset;
      window_size_ = std::max<long>(file_.read(offset, window_, sizeof window_ - 1), 0);
      window_[window_size_] = '\0';
    }
    return {window_ + (offset - window_start_), window_ + window_size_};
  }

  template <typename Record>
  bool read(uint64_t offset, Record& record) {
    const std::string_view bytes = bytes_at(offset, sizeof record);
    return bytes.size() >= sizeof record && std::memcpy(&record, bytes.data(), sizeof record) != nullptr;
  }

  const File& file_;
  char window_[512];
  uint64_t window_start_ = 0, window_size_ = 0;
};

// What keeps the library out of a program. With the obstacles after kStatic it must not even be preloaded: the loader
// would complain, or the program would not start.
enum class Obstacle { kNone, kStatic, kOtherProcessor, kSanitizer, kOtherLibc, kOldGlibc };

// glibc's loader names the versions that it defines. A library that was built with _dl_find_object needs that
// function's version. One that was built with an older glibc, as the portable one is, loads on any.
inline constexpr std::string_view kOldestGlibc = __GLIBC_PREREQ(2, 35) ? "GLIBC_2.35" : "GLIBC_PRIVATE";

template <typename File>
Obstacle obstacle_in_loader(DynamicFacts<File>& loader) {
  if (!loader.is_elf || loader.has_name(kOldestGlibc)) return Obstacle::kNone;
  return loader.has_name("GLIBC_PRIVATE") ? Obstacle::kOldGlibc : Obstacle::kOtherLibc;
}

// A file that is not ELF has no obstacle.
template <typename File>
Obstacle find_obstacle(const File& file) {
  DynamicFacts program(file);
  if (!program.is_elf) return Obstacle::kNone;
  if (!program.is_for_this_processor) return Obstacle::kOtherProcessor;
  // A loader can be started as a program.
  if (program.loader_path == 0) return program.has_soname ? obstacle_in_loader(program) : Obstacle::kStatic;
  // Compilers name a sanitizer's runtime first.
  if (is_sanitizer_runtime(program.text_at(program.names + program.first_needed))) return Obstacle::kSanitizer;
  const File loader_file(program.text_at(program.loader_path).data());
  DynamicFacts loader(loader_file);
  return obstacle_in_loader(loader);
}

}  // namespace heapscope::protocol
