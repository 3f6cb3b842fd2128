#include "snapshot/roots.h"

#include <fmt/core.h>

#include <algorithm>

#include "snapshot/glibc.h"

namespace heapscope::snapshot {
namespace {

using trace::RootKind;

constexpr Range kAllMemory{0, UINT64_MAX};

std::string thread_label(const StoppedProcess& process, const StoppedThread& thread) {
  if (thread.tid == process.pid) return "the main thread";
  return thread.name.empty() ? fmt::format("thread {}", thread.tid)
                             : fmt::format("thread {} ({})", thread.tid, thread.name);
}

std::vector<Range> writable_data(const LoadedModule& module) {
  std::vector<Range> data;
  for (const symbols::Segment& segment : module.file->segments()) {
    if (segment.writable) data.push_back({module.bias + segment.begin, module.bias + segment.end});
  }
  return data;
}

// Gives out the readable memory, each byte to the first step that asks for it. The kernel merges neighbouring mappings
// of different owners, so nothing is decided for a mapping as a whole. What no step knows is a root.
class RootFinder {
 public:
  explicit RootFinder(Heap& heap) : heap_(heap), process_(heap.process()) {
    for (const Mapping& mapping : heap.memory().mappings()) {
      // A file that is mapped for reading cannot hold an address of this run; other memory may have been sealed.
      if (mapping.readable && (mapping.writable || !mapping.shared)) unassigned_.add(mapping.range);
    }
  }

  std::vector<RootRange> find() && {
    for (const Region& region : process_.regions) {
      if (region.owner == RegionOwner::kTracer) unassigned_.take({region.begin, region.end});
      if (region.owner == RegionOwner::kAllocator) assign_to_allocator({region.begin, region.end});
    }
    assign_threads();
    for (const LoadedModule& module : process_.modules) assign_module(module);
    for (const Region& region : process_.regions) assign_region(region);
    for (const LoadedModule& module : process_.modules) {
      if (glibc::is_loader(module)) assign_finished_threads(module);
    }
    for (const Mapping& mapping : heap_.memory().mappings()) assign_mapping(mapping);
    return std::move(roots_);
  }

 private:
  void assign(Range range, RootKind kind, const std::string& name, trace::ModuleId only_of = 0) {
    for (const Range part : unassigned_.take(range)) roots_.push_back({part, kind, name, only_of});
  }

  void assign_to_allocator(Range range) {
    if (process_.has_unknown_blocks) return assign(range, RootKind::kUntracedHeap, "blocks from before the trace");
    unassigned_.take(range);
  }

  void assign_threads() {
    // It is only an estimate of the static thread-local storage, but what lies beside that is a root as well.
    constexpr uint64_t kSpareStorage = 2048;
    uint64_t storage = kSpareStorage;
    for (const LoadedModule& module : process_.modules) storage += round_up(module.file->tls_size(), 64);

    for (const StoppedThread& thread : process_.threads) {
      const std::string label = thread_label(process_, thread);
      const auto descriptor = glibc::read_thread_descriptor(heap_, thread.thread_pointer);
      Range stack = descriptor ? descriptor->stack : Range{};
      const Mapping* mapping = heap_.memory().mapping_at(thread.stack_pointer);
      if (mapping != nullptr && mapping->name == "[stack]") stack = mapping->range;

      // On an alternate or a coroutine's stack, nothing says how much of the thread's own is in use.
      if (stack.contains(thread.stack_pointer) && !glibc::may_run_on_carved_stack(heap_, thread, stack)) {
        unassigned_.take({stack.begin, thread.stack_pointer});
      }
      if (const Mapping* home = heap_.memory().mapping_at(thread.thread_pointer); home && descriptor) {
        const uint64_t size = std::min(storage, thread.thread_pointer - home->range.begin);
        assign({thread.thread_pointer - size, descriptor->range.end}, RootKind::kThreadLocal,
               "thread-local storage of " + label);
      }
      assign(stack, RootKind::kStack, "stack of " + label);
    }
  }

  void assign_module(const LoadedModule& module) {
    const bool is_libc = glibc::is_libc(module);
    // A separate allocator's lists and the unwinder's saved registers point at blocks that are not theirs.
    const bool has_stale_pointers =
        (module.id == process_.allocator_module && !is_libc && &module != &process_.modules[0]) ||
        file_name(module).starts_with("libunwind");
    for (const Range data : writable_data(module)) {
      if (file_name(module).starts_with("libheapscope")) unassigned_.take(data);
      if (const auto arena = is_libc ? glibc::find_main_arena(heap_, data) : std::nullopt) unassigned_.take(*arena);
      assign(data, RootKind::kGlobal, "", has_stale_pointers ? module.id : 0);
    }
    for (const symbols::Segment& segment : module.file->segments()) {
      unassigned_.take({module.bias + round_down(segment.begin, kPageSize), module.bias + segment.end});
    }
  }

  void assign_region(const Region& region) {
    if (region.owner != RegionOwner::kProgram) return;
    const trace::Catalog& catalog = heap_.catalog();
    std::string name = "memory that the program mapped";
    for (trace::StackId stack = region.stack; stack != 0; stack = catalog.stacks[stack].caller) {
      const std::vector<trace::Location>& locations = catalog.frames[catalog.stacks[stack].frame].locations;
      if (locations.empty() || locations.front().function == 0) continue;
      name = "memory mapped in " + catalog.text(locations.front().function);
      break;
    }
    assign({region.begin, region.end}, RootKind::kMapping, name);
  }

  // glibc keeps the stack of a finished thread for the next one, and in it the result until the thread is joined.
  void assign_finished_threads(const LoadedModule& loader) {
    for (const Range data : writable_data(loader)) {
      for (const glibc::ThreadDescriptor& thread : glibc::find_finished_threads(heap_, data)) {
        if (!thread.collected) assign(thread.range, RootKind::kThreadLocal, "a thread that was never joined");
        unassigned_.take(thread.stack);
      }
    }
  }

  void assign_mapping(const Mapping& mapping) {
    if (!mapping.readable || mapping.name.starts_with("/memfd:heapscope")) return;
    if (mapping.name == "[heap]") return assign_to_allocator(mapping.range);
    if (mapping.name == "[stack]") return assign(mapping.range, RootKind::kStack, "stack of the main thread");
    if (!mapping.anonymous) {
      if (mapping.writable) assign(mapping.range, RootKind::kMapping, "a mapped file");
      return;
    }
    if (mapping.name == "[vdso]" || mapping.name == "[vsyscall]") return;
    for (const Range part : unassigned_.take(mapping.range)) {
      RangeSet rest;
      rest.add(part);
      if (!process_.has_unknown_blocks) {
        for (const Range arena : glibc::find_arena_heaps(heap_, part)) rest.take(arena);
      }
      for (const Range range : rest.take(kAllMemory)) roots_.push_back({range, RootKind::kMapping, "anonymous memory"});
    }
  }

  Heap& heap_;
  const StoppedProcess& process_;
  RangeSet unassigned_;
  std::vector<RootRange> roots_;
};

void add_root_of_words(Heap& heap, RootKind kind, const std::string& name, const std::vector<uint64_t>& words) {
  for (const uint64_t word : words) {
    const NodeId block = heap.block_at(word & BlockIndex::kAddressMask);
    if (block != trace::kNoNode) heap.add_edge(heap.add_root(kind, name), 0, block, 0, trace::Strength::kUnknown);
  }
}

}  // namespace

std::vector<RootRange> find_root_ranges(Heap& heap) { return RootFinder(heap).find(); }

trace::ModuleId allocating_module(const trace::Catalog& catalog, const trace::Block& block) {
  return catalog.frames[catalog.stacks[block.stack].frame].module;
}

void add_other_roots(Heap& heap) {
  const StoppedProcess& process = heap.process();
  for (const StoppedThread& thread : process.threads) {
    std::vector<uint64_t> words = thread.registers;
    words.insert(words.end(), {thread.stack_pointer, thread.thread_pointer});  // a stack may be a block
    add_root_of_words(heap, RootKind::kRegisters, "registers of " + thread_label(process, thread), words);
  }
  for (const auto& [holder, words] : process.kernel_references)
    add_root_of_words(heap, RootKind::kRuntime, holder, words);

  const auto loader = std::find_if(process.modules.begin(), process.modules.end(), glibc::is_loader);
  if (loader == process.modules.end()) return;
  for (NodeId block = 0; block < heap.blocks().size(); block++) {
    if (allocating_module(heap.catalog(), heap.blocks()[block]) != loader->id) continue;
    heap.add_edge(heap.add_root(RootKind::kLoader, "the dynamic loader"), 0, block, 0, trace::Strength::kUnknown);
  }
}

}  // namespace heapscope::snapshot
