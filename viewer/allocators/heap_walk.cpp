#include "allocators/heap_walk.h"

#include <algorithm>

#include "allocators/glibc/glibc_heap.h"
#include "allocators/glibc/remains.h"
#include "allocators/jemalloc/jemalloc_heap.h"
#include "platform/glibc/libraries.h"
#include "support/error.h"
#include "support/parallel.h"
#include "trace/process_choice.h"

namespace heapscope::allocators {
namespace {

using process::LoadedModule;
using snapshot::StoppedProcess;

// Empty if the module defines no allocator.
std::string name_of_allocator_in(const LoadedModule& module, bool is_program) {
  const std::string& path = module.file->path();
  if (platform::glibc::is_libc(path) || platform::glibc::is_loader(path) || snapshot::is_tracers_file(path)) return "";
  // These may be linked in under their own names alone, as by Rust.
  for (const auto& [function, name] : {std::pair("tc_malloc", "tcmalloc"), std::pair("mi_malloc", "mimalloc")}) {
    if (module.file->find_symbol(function)) return name;
  }
  if (!module.file->find_symbol("malloc")) return "";
  return is_program ? "the program's own" : snapshot::allocator_name_of(path);
}

void append(auto& to, const auto& more) { to.insert(to.end(), more.begin(), more.end()); }

void merge(FoundHeap& heap, FoundHeap other) {
  if (other.blocks.size() > heap.blocks.size()) std::swap(heap, other);
  const auto middle = static_cast<ptrdiff_t>(heap.blocks.size());
  append(heap.blocks, other.blocks);
  std::ranges::inplace_merge(heap.blocks, heap.blocks.begin() + middle, {}, &FoundBlock::address);
  append(heap.own_memory, other.own_memory);
  append(heap.notes, other.notes);
  append(heap.unread, other.unread);
}

void add_blocks(StoppedProcess& process, const FoundHeap& heap) {
  const std::vector<FoundBlock>& found = heap.blocks;
  RangeSet divided;
  for (const Range range : heap.own_memory) divided.add(range);
  for (const Range range : heap.unread) divided.take(range);
  const std::vector<trace::Block> recorded = std::exchange(process.blocks, {});
  const std::vector<uint32_t> tags = std::exchange(process.tag_of_block, {});
  const size_t live = found.size() - std::ranges::count_if(found, [](const FoundBlock& block) {
                        return block.state == FoundBlock::kNotThePrograms;
                      });
  constexpr size_t kRoomForThreadStacks = 1024;
  process.blocks.reserve(live + recorded.size() + kRoomForThreadStacks);
  fault_in_parallel(process.blocks.data(), live * sizeof(trace::Block));
  size_t next = 0;
  const auto keep_recorded = [&] {
    process.blocks.push_back(recorded[next]);
    if (!tags.empty()) process.tag_of_block.push_back(tags[next]);
  };
  // A recorded block that the walk does not find, in memory that it could parse, was freed without an event.
  const auto pass_recorded_below = [&](uint64_t address) {
    for (; next < recorded.size() && recorded[next].address < address; ++next) {
      if ((recorded[next].flags & trace::kPoolBlock) != 0 || !divided.contains(recorded[next].address)) keep_recorded();
    }
  };
  for (const FoundBlock& block : found) {
    if (block.state == FoundBlock::kNotThePrograms) continue;
    pass_recorded_below(block.address);
    if (next < recorded.size() && recorded[next].address == block.address &&
        (recorded[next].flags & trace::kPoolBlock) == 0) {
      keep_recorded();
      ++next;
      continue;
    }
    const uint8_t flags = trace::kWalked | (block.state == FoundBlock::kUncertain ? trace::kRuntimeOwned : 0);
    process.blocks.push_back({.address = block.address,
                              .size = block.size,
                              .number = trace::number_of_walked(block.address),
                              .flags = flags});
    if (!tags.empty()) process.tag_of_block.push_back(0);
  }
  pass_recorded_below(UINT64_MAX);
}

void add_memory(StoppedProcess& process, const WalkedProcess& walked, const FoundHeap& heap) {
  // Memory below the program break that is in no allocator's heap belongs to other code that called sbrk.
  RangeSet unread;
  for (const Range range : walked.memory_of(snapshot::Owner::kAllocator)) unread.add(range);
  for (const Range range : heap.own_memory) unread.take(range);
  for (const Range range : heap.unread) unread.add(range);
  process.unread_heap = unread.take({0, UINT64_MAX});

  RangeSet own;
  for (const Range range : heap.own_memory) own.add(range);
  for (const snapshot::Region& region : process.regions) own.take({region.begin, region.end});
  for (const Range range : own.take({0, UINT64_MAX})) {
    process.regions.push_back({range.begin, range.end, snapshot::RegionOwner::kAllocator});
  }
  std::ranges::sort(process.regions, {}, &snapshot::Region::begin);
}

}  // namespace

HeapWalk walk_heap(StoppedProcess& process) {
  if (process.modules.empty()) return {.obstacle = "its program was not found"};
  WalkedProcess walked(process);
  const auto libc = std::ranges::find_if(
      process.modules, [](const LoadedModule& module) { return platform::glibc::is_libc(module.file->path()); });
  const LoadedModule& home_of_malloc = libc != process.modules.end() ? *libc : process.modules.front();
  std::optional<FoundHeap> of_glibc = glibc::walk(walked, home_of_malloc);
  if (!of_glibc && process.is_cut) of_glibc = glibc::walk_remains(walked);

  // A program may use several allocators at once, as Rust's does with a jemalloc that C code never sees.
  const bool has_arenas = of_glibc.has_value();
  FoundHeap heap = std::move(of_glibc).value_or(FoundHeap{});
  bool is_glibc = true;
  std::string other;
  trace::ModuleId busiest = home_of_malloc.id;
  for (const LoadedModule& module : process.modules) {
    if (std::optional<FoundHeap> of_jemalloc = jemalloc::walk(walked, module)) {
      if (of_jemalloc->blocks.size() > heap.blocks.size()) std::tie(is_glibc, busiest) = std::pair(false, module.id);
      merge(heap, std::move(*of_jemalloc));
    } else if (other.empty() && !(has_arenas && &module == &home_of_malloc)) {
      other = name_of_allocator_in(module, &module == &process.modules.front());
    }
  }
  // An allocator that only passes its calls on, or that came with a plugin, leaves a known heap in use.
  if (!other.empty() && heap.blocks.empty()) {
    return {other, fmt::format("its allocator is {}, and only the heaps of glibc and jemalloc 5 can be walked", other)};
  }
  if (heap.own_memory.empty() && heap.blocks.empty()) {
    return {.obstacle = "it has not used malloc, or its allocator is neither glibc's nor jemalloc 5"};
  }

  HeapWalk walk = {.allocator = is_glibc ? "glibc" : "jemalloc", .notes = std::move(heap.notes), .is_glibc = is_glibc};
  if (!other.empty()) {
    walk.notes.push_back(fmt::format("it has another allocator, {}{}", other, trace::kPartlySeen));
  }
  if (process.allocator_module == 0) process.allocator_module = busiest;
  add_blocks(process, heap);
  add_memory(process, walked, heap);
  process.has_unknown_blocks = false;
  return walk;
}

}  // namespace heapscope::allocators
