#include "allocators/heap_walk.h"

#include <algorithm>

#include "allocators/glibc/glibc_heap.h"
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

void add_blocks(StoppedProcess& process, const std::vector<FoundBlock>& found) {
  const std::vector<trace::Block> recorded = std::exchange(process.blocks, {});
  const std::vector<uint32_t> tags = std::exchange(process.tag_of_block, {});
  const size_t live = found.size() - std::ranges::count_if(found, [](const FoundBlock& block) {
                        return block.state == FoundBlock::kNotThePrograms;
                      });
  constexpr size_t kRoomForThreadStacks = 1024;
  process.blocks.reserve(live + recorded.size() + kRoomForThreadStacks);
  fault_in_parallel(process.blocks.data(), live * sizeof(trace::Block));
  size_t next = 0;
  const auto keep_recorded_below = [&](uint64_t address) {
    for (; next < recorded.size() && recorded[next].address < address; ++next) {
      process.blocks.push_back(recorded[next]);
      if (!tags.empty()) process.tag_of_block.push_back(tags[next]);
    }
  };
  for (const FoundBlock& block : found) {
    keep_recorded_below(block.address);
    const bool is_recorded = next < recorded.size() && recorded[next].address == block.address &&
                             (recorded[next].flags & trace::kPoolBlock) == 0;
    if (is_recorded || block.state == FoundBlock::kNotThePrograms) continue;
    const uint8_t flags = trace::kWalked | (block.state == FoundBlock::kUncertain ? trace::kRuntimeOwned : 0);
    process.blocks.push_back({.address = block.address,
                              .size = block.size,
                              .number = trace::number_of_walked(block.address),
                              .flags = flags});
    if (!tags.empty()) process.tag_of_block.push_back(0);
  }
  keep_recorded_below(UINT64_MAX);
}

void add_memory(StoppedProcess& process, const FoundHeap& heap) {
  RangeSet own;
  for (const Range range : heap.own_memory) own.add(range);
  for (const snapshot::Region& region : process.regions) own.take({region.begin, region.end});
  for (const Range range : own.take({0, UINT64_MAX})) {
    process.regions.push_back({range.begin, range.end, snapshot::RegionOwner::kAllocator});
  }
  std::ranges::sort(process.regions, {}, &snapshot::Region::begin);
  process.unread_heap = heap.unread;
}

}  // namespace

HeapWalk walk_heap(StoppedProcess& process) {
  if (process.modules.empty()) return {.obstacle = "its program was not found"};
  WalkedProcess walked(process);
  const auto libc = std::ranges::find_if(
      process.modules, [](const LoadedModule& module) { return platform::glibc::is_libc(module.file->path()); });
  const LoadedModule& home_of_malloc = libc != process.modules.end() ? *libc : process.modules.front();
  std::optional<FoundHeap> of_glibc = glibc::walk(walked, home_of_malloc);

  std::string other;
  for (const LoadedModule& module : process.modules) {
    if (!other.empty() || (of_glibc && &module == &home_of_malloc)) continue;
    other = name_of_allocator_in(module, &module == &process.modules.front());
  }
  // One that only passes its calls on, or that came with a plugin, leaves glibc's heap in use.
  if (!other.empty() && (!of_glibc || of_glibc->blocks.empty())) {
    return {other, fmt::format("its allocator is {}, and only the heaps of glibc and jemalloc 5 can be walked", other)};
  }
  if (!of_glibc) return {.obstacle = "it has not used malloc, or its allocator is neither glibc's nor jemalloc 5"};

  FoundHeap heap = std::move(*of_glibc);
  HeapWalk walk = {.allocator = "glibc", .notes = std::move(heap.notes)};
  if (!other.empty()) walk.notes.push_back(fmt::format("it has another allocator, {}{}", other, trace::kPartlySeen));
  if (process.allocator_module == 0) process.allocator_module = home_of_malloc.id;
  add_blocks(process, heap.blocks);
  add_memory(process, heap);
  process.has_unknown_blocks = false;
  return walk;
}

}  // namespace heapscope::allocators
