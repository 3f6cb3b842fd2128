#include "snapshot/roots.h"

#include <algorithm>

#include "platform/glibc/libraries.h"
#include "snapshot/reading.h"

namespace heapscope::snapshot {
namespace {

using trace::RootKind;

std::string name_of_mapping(const trace::Catalog& catalog, trace::StackId stack) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const std::vector<trace::Location>& locations = catalog.frames[catalog.stacks[stack].frame].locations;
    if (!locations.empty() && locations.front().function != 0) {
      return "memory mapped in " + catalog.text(locations.front().function);
    }
  }
  return "memory that the program mapped";
}

// A separate allocator's lists point at blocks that are not its own. So do the registers that libunwind has saved, in a
// program that links it itself or through its allocator.
bool has_stale_pointers(const StoppedProcess& process, const LoadedModule& module) {
  const bool is_separate = module.id != process.modules[0].id && !platform::glibc::is_libc(module.file->path());
  return (module.id == process.allocator_module && is_separate) || file_name(module).starts_with("libunwind");
}

}  // namespace

Roots::Roots(Heap& heap, const AddressSpace& space) : heap_(heap) {
  for (const std::string& note : space.notes) heap.note(note);
  for (const Mapping& mapping : heap.memory().mappings()) {
    // A file that is mapped for reading cannot hold an address of this run; other memory may have been sealed.
    if (mapping.readable && (mapping.writable || !mapping.shared)) unassigned_.add(mapping.range);
  }
  for (const Range range : heap.process().runtime_heaps) unassigned_.take(range);
  for (const Range link : space.thread_lists.links) heap.explain(link.begin, link.size());
  for (const StoppedThread& stopped : heap.process().threads) {
    ThreadRoots& thread = threads_.emplace_back(heap, stopped);
    unassigned_.take(thread.unused_stack());
    assign({.range = thread.storage(), .thread = &thread});
    assign({.range = thread.stack(), .thread = &thread});
    thread.add_registers();
  }
  assign_finished_threads(space.thread_lists);
  for (const Range range : heap.process().unread_heap) {
    assign({range, RootKind::kUntracedHeap, "memory in the heap that is no known block"});
  }
  for (const Area& area : space.areas) assign_area(area);
  for (const auto& [region, times] : heap.process().hints.root_regions) {
    assign_registered_region({region.first, region.first + std::min(region.second, ~region.first)});
  }
  add_kernel_references();
  add_blocks_of_loader();
}

void Roots::assign(const RootRange& root) {
  for (const Range part : unassigned_.take(root.range)) ranges_.emplace_back(root).range = part;
}

void Roots::assign_area(const Area& area) {
  const StoppedProcess& process = heap_.process();
  const Mapping* mapping = heap_.memory().mapping_at(area.range.begin);
  switch (area.owner) {
    case Owner::kAllocator:
      if (process.has_unknown_blocks) assign({area.range, RootKind::kUntracedHeap, "blocks from before the trace"});
      return;
    case Owner::kStack: {
      const bool is_main = mapping != nullptr && mapping->name == "[stack]";
      return assign({area.range, RootKind::kStack, is_main ? "stack of the main thread" : "stack of a new thread"});
    }
    case Owner::kModuleData:
      return assign({area.range, RootKind::kGlobal, "", has_stale_pointers(process, area.module) ? area.module.id : 0});
    case Owner::kProgramMapping:
      return assign({area.range, RootKind::kMapping, name_of_mapping(heap_.catalog(), area.stack)});
    case Owner::kFile:
      if (mapping != nullptr && mapping->writable) assign({area.range, RootKind::kMapping, "a mapped file"});
      return;
    case Owner::kUnknown:
      return assign({area.range, RootKind::kMapping, "anonymous memory"});
    default:
      return;
  }
}

// Of a finished thread only the descriptor is in use, which has its result.
void Roots::assign_finished_threads(const platform::glibc::ThreadLists& lists) {
  for (const platform::glibc::Thread& thread : lists.threads) {
    // A stack that is kept for the next thread keeps its table of thread-local storage, which the loader allocated.
    if (const NodeId table = heap_.block_at(thread.storage_table);
        thread.state == platform::glibc::Thread::State::kCollected && table != trace::kNoNode &&
        (heap_.blocks()[table].flags & trace::kWalked) != 0) {
      heap_.add_edge(heap_.add_root(RootKind::kLoader, "the dynamic loader"), 0, table, 0, trace::Strength::kUnknown);
    }
    if (thread.state != platform::glibc::Thread::State::kJoinable) continue;
    const NodeId stack = heap_.block_at(thread.descriptor.begin);
    if (stack != trace::kNoNode && (heap_.blocks()[stack].flags & trace::kThreadStack) != 0) {
      heap_.explain(thread.stack.begin, thread.descriptor.begin - thread.stack.begin);
      heap_.explain(thread.descriptor.end, thread.stack.end - thread.descriptor.end);
      // The table points back into the stack, and must not pass for its owner.
      const NodeId table = held_by_finished_threads_.emplace_back(heap_.block_at(thread.storage_table));
      if (table != trace::kNoNode) heap_.explain(heap_.blocks()[table].address, heap_.blocks()[table].size);
    } else {
      assign({thread.descriptor, RootKind::kThreadLocal, "a thread that was never joined"});
    }
  }
  std::sort(held_by_finished_threads_.begin(), held_by_finished_threads_.end());
}

// Most of such a region is a root already. What is left of it lies in blocks, or in memory that nothing uses.
void Roots::assign_registered_region(Range region) {
  constexpr std::string_view kName = "a root region of LeakSanitizer";
  assign({region, RootKind::kRuntime, std::string(kName)});
  const std::span<const trace::Block> blocks = heap_.blocks();
  auto block =
      std::ranges::partition_point(blocks, [&](const trace::Block& one) { return one.address <= region.begin; });
  for (block -= block != blocks.begin(); block != blocks.end() && block->address < region.end; ++block) {
    const Range part = overlap(region, {block->address, block->address + block->size});
    for (uint64_t slot = round_up(part.begin, kWordSize); slot + kWordSize <= part.end; slot += kWordSize) {
      const NodeId held = block_held_by(heap_, word_at(heap_, slot));
      if (held == trace::kNoNode) continue;
      heap_.add_edge(heap_.add_root(RootKind::kRuntime, kName, true), 0, held, 0, trace::Strength::kUnknown);
    }
  }
}

void Roots::add_kernel_references() {
  for (const process::KernelReferences& references : heap_.process().kernel_references) {
    if (!references.note.empty()) heap_.note(references.note);
    for (const uint64_t word : references.words) {
      const NodeId block = block_held_by(heap_, word);
      if (block == trace::kNoNode) continue;
      heap_.add_edge(heap_.add_root(RootKind::kRuntime, references.holder), 0, block, 0, trace::Strength::kUnknown);
    }
  }
}

void Roots::add_blocks_of_loader() {
  const std::vector<LoadedModule>& modules = heap_.process().modules;
  const auto loader = std::find_if(modules.begin(), modules.end(), [](const LoadedModule& module) {
    return platform::glibc::is_loader(module.file->path());
  });
  if (loader == modules.end()) return;
  for (NodeId block = 0; block < heap_.blocks().size(); block++) {
    const trace::Block& made = heap_.blocks()[block];
    if (allocating_module(heap_.catalog(), made) != loader->id || (made.flags & trace::kThreadStack) != 0 ||
        std::binary_search(held_by_finished_threads_.begin(), held_by_finished_threads_.end(), block)) {
      continue;
    }
    heap_.add_edge(heap_.add_root(RootKind::kLoader, "the dynamic loader"), 0, block, 0, trace::Strength::kUnknown);
  }
}

trace::ModuleId allocating_module(const trace::Catalog& catalog, const trace::Block& block) {
  return catalog.frames[catalog.stacks[block.stack].frame].module;
}

}  // namespace heapscope::snapshot
