#include "process/core/core_dump.h"

#include <algorithm>
#include <climits>

#include "platform/glibc/libraries.h"
#include "support/units.h"
#include "symbols/module_file.h"

namespace heapscope::process {

CoreDump::CoreDump(const std::string& path, const FilePlaces& places) : file_(path), core_(file_.file, path) {
  for (const CoreFile::Segment& segment : core_.segments) {
    memory_.add({segment.range.begin, segment.range.begin + segment.present}, file_.file, segment.offset, true);
  }
  modules_ = find_core_modules(core_, memory_, places);
  for (const CoreModule& module : modules_) add_contents(module);
  list_mappings();
  name_mappings();
  if (const CoreModule* program = module_at(auxiliary(AT_PHDR))) {
    const auto place = modules_.begin() + (program - modules_.data());
    std::rotate(modules_.begin(), place, place + 1);
  }
}

uint64_t CoreDump::auxiliary(uint64_t type) const {
  const auto found = core_.auxiliary_vector.find(type);
  return found != core_.auxiliary_vector.end() ? found->second : 0;
}

// The modules must be sorted by address.
const CoreModule* CoreDump::module_at(uint64_t address) const {
  const auto found =
      std::ranges::partition_point(modules_, [&](const auto& each) { return each.range.end <= address; });
  return found != modules_.end() && found->range.contains(address) ? &*found : nullptr;
}

// Only code and constants are taken from the file. Its copy of data that a truncated core lacks has other values.
void CoreDump::add_contents(const CoreModule& module) {
  if (!module.has_whole_file) return;
  for (const GElf_Phdr& load : module.loads) {
    if ((load.p_flags & PF_W) != 0 && core_.is_cut) continue;
    const uint64_t begin = module.bias + load.p_vaddr;
    memory_.add({round_down(begin, kPageSize), round_up(begin + load.p_filesz, kPageSize)}, module.file,
                round_down(load.p_offset, kPageSize), false);
  }
}

void CoreDump::list_mappings() {
  RangeSet unlisted;
  for (const CoreFile::MappedFile& file : core_.files) unlisted.add(file.range);
  for (const CoreModule& module : modules_) {
    if (core_.files.empty()) unlisted.add(module.range);
  }
  for (const CoreFile::Segment& segment : core_.segments) {
    unlisted.take(segment.range);
    mappings_.push_back({.range = segment.range,
                         .writable = (segment.flags & PF_W) != 0,
                         .anonymous = true,
                         .executable = (segment.flags & PF_X) != 0});
    // The kernel writes nothing of a mapping that was never written to, nor of one that the program or coredump_filter
    // excludes, and the core does not tell which it was.
    if (mappings_.back().writable && segment.dumped == 0 && module_at(segment.range.begin) == nullptr) {
      omitted_bytes_ += segment.range.size();
    }
  }

  // gdb has no segment for a file's pages that are unchanged.
  for (const CoreModule& module : modules_) {
    for (const GElf_Phdr& load : module.loads) {
      const uint64_t begin = module.bias + load.p_vaddr;
      if (load.p_filesz == 0) continue;
      for (const Range part : unlisted.take({round_down(begin, kPageSize), round_up(begin + load.p_filesz, kPageSize)}))
        mappings_.push_back({.range = part, .name = module.path, .executable = (load.p_flags & PF_X) != 0});
    }
  }
  for (const CoreFile::MappedFile& file : core_.files) {
    for (const Range part : unlisted.take(file.range)) mappings_.push_back({.range = part});
  }
  std::ranges::sort(mappings_, {}, [](const Mapping& mapping) { return mapping.range.begin; });
}

// Gives the mappings the names that /proc had.
void CoreDump::name_mappings() {
  auto file = core_.files.begin();
  for (Mapping& mapping : mappings_) {
    mapping.readable = memory_.has(mapping.range.begin);
    while (file != core_.files.end() && file->range.end <= mapping.range.begin) ++file;
    if (file != core_.files.end() && file->range.contains(mapping.range.begin)) {
      mapping.anonymous = false;
      mapping.name = file->path.substr(0, PATH_MAX);
      mapping.offset = file->offset + (mapping.range.begin - file->range.begin);
    } else if (mapping.range.contains(auxiliary(AT_RANDOM))) {
      mapping.name = "[stack]";
    } else if (mapping.range.contains(auxiliary(AT_SYSINFO_EHDR))) {
      mapping.name = kVdsoName;
    } else if (static_cast<int64_t>(mapping.range.begin) < 0) {
      mapping.name = "[vsyscall]";
    }
  }
  name_heap();
}

// A core does not have the program break, but glibc keeps a copy. A fork splits the mapping below it.
void CoreDump::name_heap() {
  for (const CoreModule& module : modules_) {
    const bool is_static_program = module.range.contains(auxiliary(AT_PHDR)) && auxiliary(AT_BASE) == 0;
    if (!is_static_program && !platform::glibc::is_libc(module.path)) continue;
    symbols::ModuleFile file(module.duplicate(), module.path);
    const std::optional<symbols::Symbol> variable = file.find_symbol("__curbrk");
    const uint64_t end = variable ? memory_.read_value<uint64_t>(module.bias + variable->address).value_or(0) : 0;
    const Mapping* last = find_mapping(mappings_, end - 1);
    if (last == nullptr) continue;
    for (auto index = static_cast<size_t>(last - mappings_.data());; --index) {
      if (!mappings_[index].anonymous) return;
      mappings_[index].name = "[heap]";
      if (index == 0 || mappings_[index - 1].range.end != mappings_[index].range.begin) return;
    }
  }
}

ProcessImage CoreDump::image() {
  return {
      .pid = core_.pid, .memory = &memory_, .mappings = mappings_, .threads = core_.threads, .is_cut = core_.is_cut};
}

std::string CoreDump::why_incomplete() const {
  if (core_.is_cut) return "the core is cut short";
  if (file_.is_damaged) return "the core's compressed data is damaged";
  if (core_.threads.empty()) return "the core has no threads";
  const auto has_stack = [&](const StoppedThread& thread) { return memory_.has(thread.thread_pointer); };
  if (modules_.empty() || std::ranges::none_of(core_.threads, has_stack)) {
    return "the core lacks private memory or the headers of the files, which coredump_filter must include (0x11)";
  }
  return "";
}

bool CoreDump::program_imports(std::string_view function) {
  constexpr uint64_t kMostBytes = 64 << 20;
  if (modules_.empty()) return false;
  const CoreModule& program = modules_.front();
  const auto table = symbols::ModuleFile(program.duplicate(), program.path).section(".dynstr");
  if (!table) return false;
  std::string names(std::min(table->end - table->begin, kMostBytes), '\0');
  memory_.read(program.bias + table->begin, std::as_writable_bytes(std::span(names)));
  return names.find('\0' + std::string(function) + '\0') != std::string::npos;
}

// For many servers, the kernel has the only pointer to a connection.
std::string CoreDump::unseen_holder() {
  if (core_.waits_for_events || program_imports("epoll_ctl")) return "what epoll or io_uring holds";
  return omitted_bytes_ != 0 ? format_size(omitted_bytes_) + " of writable memory" : "";
}

}  // namespace heapscope::process
