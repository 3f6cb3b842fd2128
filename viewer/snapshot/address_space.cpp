#include "snapshot/address_space.h"

#include <algorithm>

#include "names/known_code.h"
#include "platform/glibc/arenas.h"
#include "platform/glibc/libraries.h"

namespace heapscope::snapshot {
namespace {

namespace glibc = platform::glibc;

Range range_in(const LoadedModule& module, const symbols::Segment& segment) {
  return {module.bias + segment.begin, module.bias + segment.end};
}

bool is_private_memory(const process::Mapping& mapping) {
  return !mapping.shared && (mapping.anonymous || mapping.name.starts_with("/anon_hugepage"));
}

// Gives each byte to the first step that asks for it. The kernel merges neighbouring mappings of different owners, so
// nothing is decided for a mapping as a whole.
class Divider {
 public:
  Divider(const StoppedProcess& process, process::CachedMemory& memory)
      : process_(process), mappings_(memory.mappings()), memory_(glibc_view_of(memory)) {
    unassigned_.add({0, UINT64_MAX});
  }

  AddressSpace divide() && {
    assign_regions(RegionOwner::kTracer, Owner::kTracer);
    assign_regions(RegionOwner::kAllocator, Owner::kAllocator);
    assign_stacks();
    const auto arenas = find_in_data(glibc::is_libc, glibc::read_arenas);
    if (arenas) assign({arenas->main_arena, Owner::kAllocatorState, *module_that(glibc::is_libc)});
    for (const LoadedModule& module : process_.modules) assign_module(module);
    assign_regions(RegionOwner::kProgram, Owner::kProgramMapping);
    assign_glibc_heaps(arenas);
    for (const process::Mapping& mapping : mappings_) assign({mapping.range, owner_by_name(mapping)});
    return std::move(space_);
  }

 private:
  void assign(Area area) {
    for (const Range part : unassigned_.take(area.range)) {
      area.range = part;
      space_.areas.push_back(area);
    }
  }

  const LoadedModule* module_that(bool (*has_path)(std::string_view)) const {
    const auto found = std::find_if(process_.modules.begin(), process_.modules.end(),
                                    [&](const LoadedModule& module) { return has_path(module.file->path()); });
    return found != process_.modules.end() ? &*found : nullptr;
  }

  template <typename Found>
  std::optional<Found> find_in_data(bool (*has_path)(std::string_view),
                                    std::optional<Found> (*read)(const glibc::Memory&, Range)) const {
    const LoadedModule* module = module_that(has_path);
    if (module == nullptr) return std::nullopt;
    for (const symbols::Segment& segment : module->file->segments()) {
      if (!segment.writable) continue;
      if (std::optional<Found> found = read(memory_, range_in(*module, segment))) return found;
    }
    return std::nullopt;
  }

  void assign_regions(RegionOwner of, Owner owner) {
    for (const Region& region : process_.regions) {
      if (region.owner == of) assign({.range = {region.begin, region.end}, .owner = owner, .stack = region.stack});
    }
  }

  // Before glibc 2.34, a program cannot start a thread without libpthread.
  bool has_glibcs_threads() const {
    const LoadedModule* libc = module_that(glibc::is_libc);
    return module_that(glibc::is_libpthread) != nullptr ||
           (libc != nullptr && libc->file->find_symbol("pthread_create"));
  }

  void assign_stacks() {
    auto lists = find_in_data(glibc::is_loader, glibc::read_thread_lists);
    if (!lists) lists = find_in_data(glibc::is_libpthread, glibc::read_thread_lists_of_libpthread);
    if (lists) {
      space_.thread_lists = std::move(*lists);
    } else if (has_glibcs_threads()) {
      space_.notes.emplace_back(
          "glibc's lists of threads were not recognised, so the stacks of finished threads count as roots");
    }
    RangeSet running;  // a thread may give up its id a moment before it ends
    for (const StoppedThread& thread : process_.threads) {
      if (const auto known = glibc::read_thread(memory_, thread.thread_pointer)) {
        running.add(known->descriptor);
        assign({known->stack, Owner::kStack});
      }
    }
    for (glibc::Thread& thread : space_.thread_lists.threads) {
      if (running.contains(thread.descriptor.begin)) thread.state = glibc::Thread::State::kRunning;
      assign({thread.stack, thread.state == glibc::Thread::State::kRunning ? Owner::kStack : Owner::kFinishedStack});
    }
  }

  void assign_module(const LoadedModule& module) {
    const bool is_tracer = is_tracers_file(module.file->path());
    for (const symbols::Segment& segment : module.file->segments()) {
      if (segment.writable)
        assign({range_in(module, segment), is_tracer ? Owner::kTracer : Owner::kModuleData, module});
    }
    for (const symbols::Segment& segment : module.file->segments()) {
      const Range range = range_in(module, segment);
      assign(
          {{round_down(range.begin, kPageSize), range.end}, is_tracer ? Owner::kTracer : Owner::kModuleCode, module});
    }
  }

  void assign_glibc_heaps(const std::optional<glibc::Arenas>& arenas) {
    Range behind_break;
    for (const process::Mapping& mapping : mappings_) {
      if (mapping.name != "[heap]") continue;
      behind_break = {behind_break.begin != 0 ? behind_break.begin : mapping.range.begin, mapping.range.end};
      assign({mapping.range, Owner::kAllocator});
    }
    bool is_whole = arenas && arenas->has_all_heaps;
    if (arenas) {
      for (const Range heap : arenas->heaps) assign({heap, Owner::kAllocator});
      if (!behind_break.contains(arenas->main_top) && arenas->main_bytes > behind_break.size()) {
        is_whole &= assign_mapped_main_arena(*arenas, arenas->main_bytes - behind_break.size());
      }
    }
    const LoadedModule* libc = module_that(glibc::is_libc);
    if (!is_whole && libc != nullptr && libc->id == process_.allocator_module) {
      space_.notes.emplace_back("not all of glibc's arenas were recognised, so words in freed memory may hide leaks");
    }
  }

  bool assign_mapped_main_arena(const glibc::Arenas& arenas, uint64_t bytes) {
    RangeSet unknown = unassigned_;
    std::vector<Range> candidates;
    for (const process::Mapping& mapping : mappings_) {
      if (!mapping.writable || !is_private_memory(mapping) || mapping.name == "[stack]") continue;
      for (const Range part : unknown.take(mapping.range)) {
        if (candidates.empty() || candidates.back().end != part.begin) candidates.push_back(part);
        candidates.back().end = part.end;
      }
    }
    uint64_t found = 0;
    for (const Range piece : glibc::find_mapped_main_arena(memory_, arenas, bytes, candidates)) {
      assign({piece, Owner::kAllocator});
      found += piece.size();
    }
    return found >= bytes;
  }

  static Owner owner_by_name(const process::Mapping& mapping) {
    if (is_tracers_file(mapping.name)) return Owner::kTracer;
    if (mapping.name == "[stack]") return Owner::kStack;
    if (mapping.name.starts_with("[v")) return Owner::kKernel;
    return mapping.anonymous ? Owner::kUnknown : Owner::kFile;
  }

  const StoppedProcess& process_;
  std::span<const process::Mapping> mappings_;
  glibc::Memory memory_;
  RangeSet unassigned_;
  AddressSpace space_;
};

}  // namespace

AddressSpace divide_address_space(const StoppedProcess& process) {
  process::CachedMemory memory(process);
  return Divider(process, memory).divide();
}

Range static_storage_of(const process::ProcessImage& process, const StoppedThread& thread) {
  constexpr uint64_t kSpareStorage = 2048;
  uint64_t size = kSpareStorage;
  for (const LoadedModule& module : process.modules) size += round_up(module.file->tls_size(), 64);
  const process::Mapping* home = process::find_mapping(process.mappings, thread.thread_pointer);
  if (home == nullptr) return {};
  return glibc::static_storage_at(thread.thread_pointer, size, home->range);
}

std::string allocator_name_of(std::string_view path) {
  if (glibc::is_libc(path)) return "glibc";
  if (glibc::is_musl(path)) return "musl";
  const std::string_view name = base_name(path);
  return std::string(name.substr(0, name.find(".so")).substr(name.starts_with("lib") ? 3 : 0));
}

bool is_tracers_file(std::string_view path) {
  return names::is_file_of(names::Library::kHeapscope, path) || path.starts_with("/memfd:heapscope");
}

platform::glibc::Memory glibc_view_of(process::CachedMemory& memory) {
  return platform::glibc::Memory(
      [&memory](uint64_t address, std::span<std::byte> into) { return memory.read(address, into); });
}

}  // namespace heapscope::snapshot
