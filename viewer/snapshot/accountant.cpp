#include "snapshot/accountant.h"

#include <algorithm>

#include "support/text.h"

namespace heapscope::snapshot {
namespace {

uint64_t bytes_on_page(Range range, uint64_t page) {
  const uint64_t begin = std::max(range.begin, page), end = std::min(range.end, page + kPageSize);
  return begin < end ? end - begin : 0;
}

bool is_tracers_file(std::string_view path) {
  return base_name(path).starts_with("libheapscope.so") || path.starts_with("/memfd:heapscope");
}

}  // namespace

Range Accountant::extent_of(uint64_t address, uint64_t size, uint64_t slack) const {
  constexpr uint64_t kGlibcHeader = 8;
  return {address - (layout_.uses_glibc_malloc ? kGlibcHeader : 0), address + size + slack};
}

void Accountant::add_block(uint64_t address, uint64_t size, uint64_t slack) {
  const Range extent = extent_of(address, size, slack);
  const auto add_part = [&](uint64_t page, uint16_t& used) {
    // Blocks overlap only if a free was not seen.
    const uint64_t bytes = std::min(bytes_on_page(extent, page), kPageSize - used);
    const uint64_t requested = std::min(bytes_on_page({address, address + size}, page), bytes);
    used += bytes;
    live_bytes_ += requested;
    rounding_bytes_ += bytes - requested;
  };
  ++block_count_;
  const uint64_t first_page = round_down(extent.begin, kPageSize);
  if (uint16_t* used = pages_.used_bytes_at(first_page)) add_part(first_page, *used);
  if (extent.end > first_page + kPageSize) pages_.for_each({first_page + 1, extent.end}, add_part);
}

// A page's free bytes are shared among its blocks by their size. Only a block's first and last page can have any.
void Accountant::weigh_block(uint64_t address, uint64_t size, uint64_t slack, trace::StackId stack) {
  if (!layout_.knows_every_block) return;
  const Range extent = extent_of(address, size, slack);
  const auto pinned_on = [&](uint64_t page) -> uint64_t {
    const uint16_t* used = pages_.used_bytes_at(page);
    if (used == nullptr || *used == 0 || *used > kPageSize / 2) return 0;
    return (kPageSize - *used) * std::min<uint64_t>(bytes_on_page(extent, page), *used) / *used;
  };
  const uint64_t first = round_down(extent.begin, kPageSize);
  const uint64_t last = round_down(extent.end - 1, kPageSize);
  const uint64_t pinned = pinned_on(first) + (last != first ? pinned_on(last) : 0);
  if (pinned == 0) return;
  trace::Survivors& survivors = survivors_[stack];
  survivors = {stack, survivors.count + 1, survivors.bytes + size, survivors.pinned_bytes + pinned};
}

trace::ResidentShare& Accountant::share(trace::Use use, trace::StackId stack, trace::StringId name) {
  return shares_.try_emplace({use, stack, name}, trace::ResidentShare{.use = use, .stack = stack, .name = name})
      .first->second;
}

// A page that holds a block is the heap's, whoever has the range.
void Accountant::assign(Range range, trace::Use use, trace::StackId stack, trace::StringId name) {
  using trace::Use;
  if (use == Use::kFreePages && !layout_.knows_every_block) use = Use::kUndividedHeap;
  const auto parts = unassigned_.take({round_down(range.begin, kPageSize), round_up(range.end, kPageSize)});
  if (parts.empty()) return;
  trace::ResidentShare& own = share(use, stack, name);
  uint64_t& between_blocks = share(layout_.knows_every_block ? Use::kFreeInUsedPages : Use::kUndividedHeap).bytes;
  if (use == Use::kMapped || use == Use::kStacks) ++own.count;
  for (const Range part : parts) {
    if (use == Use::kMapped) own.mapped_bytes += part.size();
    pages_.for_each(
        part, [&](uint64_t /*page*/, uint16_t used) { (used == 0 ? own.bytes : between_blocks) += kPageSize - used; });
  }
}

void Accountant::assign_files() {
  using trace::Use;
  RangeSet data;
  for (const process::LoadedModule& module : layout_.modules) {
    const std::string& path = module.file->path();
    for (const symbols::Segment& segment : module.file->segments()) {
      if (!segment.writable) continue;
      const Range range = {round_down(module.bias + segment.begin, kPageSize), module.bias + segment.end};
      data.add(range);
      is_tracers_file(path) ? assign(range, Use::kTracer) : assign(range, Use::kGlobals, 0, catalog_.intern(path));
    }
  }
  for (const process::KernelMapping& mapping : pages_.mappings()) {
    if (mapping.is_anonymous || mapping.resident_bytes == 0) continue;
    const Use use = data.contains(mapping.range.begin) ? Use::kGlobals : Use::kFiles;
    const std::string_view name =
        mapping.name.starts_with("/dev/zero") ? "shared memory" : std::string_view(mapping.name);
    (is_tracers_file(name) ? share(Use::kTracer) : share(use, 0, catalog_.intern(name))).bytes +=
        mapping.resident_bytes;
  }
}

// A thread's stack has its guard below it, and ends with the descriptor that its thread pointer points to.
void Accountant::assign_stacks() {
  constexpr uint64_t kLargestGuard = 64 << 10, kDescriptorBytes = 2304;
  std::vector<uint64_t> pointers = layout_.thread_pointers;
  std::sort(pointers.begin(), pointers.end());
  const process::KernelMapping* below = nullptr;
  for (const process::KernelMapping& mapping : pages_.mappings()) {
    const auto pointer = std::lower_bound(pointers.begin(), pointers.end(), mapping.range.begin);
    const bool has_guard = below != nullptr && below->range.end == mapping.range.begin && below->is_anonymous &&
                           !below->is_accessible && below->range.size() <= kLargestGuard;
    if (pointer != pointers.end() && mapping.range.contains(*pointer)) {
      assign({mapping.range.begin, *pointer + kDescriptorBytes}, trace::Use::kStacks);
    } else if (mapping.name == "[stack]" || has_guard) {
      assign(mapping.range, trace::Use::kStacks);
    }
    below = &mapping;
  }
}

// Besides the one behind brk, glibc has heaps of 64 MiB at multiples of that, which it makes accessible as they grow.
void Accountant::assign_glibc_heaps() {
  constexpr uint64_t kHeapBytes = 64 << 20;
  const std::vector<process::KernelMapping>& mappings = pages_.mappings();
  for (auto mapping = mappings.begin(); mapping != mappings.end(); ++mapping) {
    if (mapping->name == "[heap]") assign(mapping->range, trace::Use::kFreePages);
    if (!mapping->is_anonymous || !mapping->is_writable || mapping->resident_bytes == 0) continue;
    const auto above = std::next(mapping);
    const bool has_reserve = above != mappings.end() && above->range.begin == mapping->range.end &&
                             !above->is_accessible && above->range.end % kHeapBytes == 0;
    for (uint64_t base = round_up(mapping->range.begin, kHeapBytes); base < mapping->range.end; base += kHeapBytes) {
      const Range heap = {base, std::min(base + kHeapBytes, mapping->range.end)};
      if (has_reserve ||
          (heap.size() == kHeapBytes && (mapping->range.begin % kHeapBytes == 0 || holds_blocks(heap)))) {
        assign(heap, trace::Use::kFreePages);
      }
    }
  }
}

bool Accountant::holds_blocks(Range range) {
  bool found = false;
  pages_.for_each(range, [&](uint64_t /*page*/, uint16_t used) { found |= used != 0; });
  return found;
}

// The kernel merges neighbouring mappings of different owners, so each page goes to the first step that knows it.
void Accountant::finish(trace::ResidentAccount& account) {
  using trace::Use;
  for (const process::KernelMapping& mapping : pages_.mappings()) {
    account.resident_bytes += mapping.resident_bytes;
    if (mapping.is_anonymous) unassigned_.add(mapping.range);
  }
  for (const Region& region : layout_.regions) {
    const Range range = {region.begin, region.end};
    if (region.owner == RegionOwner::kProgram) assign(range, Use::kMapped, region.stack);
    if (region.owner == RegionOwner::kAllocator) assign(range, Use::kFreePages);
    if (region.owner == RegionOwner::kTracer) assign(range, Use::kTracer);
  }
  assign_files();
  assign_stacks();
  assign_glibc_heaps();
  for (const process::KernelMapping& mapping : pages_.mappings()) {
    // Another allocator may have made its system calls without the C library, or before an attach.
    const bool is_heap = !layout_.uses_glibc_malloc && holds_blocks(mapping.range);
    assign(mapping.range, is_heap ? Use::kFreePages : Use::kUnseenMapping);
  }
  share(Use::kLiveBlocks) = {Use::kLiveBlocks, live_bytes_, block_count_};
  share(Use::kRounding).bytes = rounding_bytes_;

  account.swapped_bytes = pages_.swapped_bytes();
  account.lazily_freed_bytes = pages_.lazily_freed_bytes();
  for (const auto& [key, share] : shares_) {
    if (share.bytes != 0 || share.mapped_bytes != 0) account.shares.push_back(share);
  }
  constexpr size_t kMostSurvivors = 256;
  for (const auto& [stack, survivors] : survivors_) account.survivors.push_back(survivors);
  std::sort(account.survivors.begin(), account.survivors.end(), [](const auto& a, const auto& b) {
    return std::tie(b.pinned_bytes, a.stack) < std::tie(a.pinned_bytes, b.stack);
  });
  account.survivors.resize(std::min(account.survivors.size(), kMostSurvivors));
}

}  // namespace heapscope::snapshot
