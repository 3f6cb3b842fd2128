#include "snapshot/accountant.h"

#include <algorithm>

namespace heapscope::snapshot {
namespace {

using platform::page_size, platform::PageBytes;

uint64_t bytes_on_page(Range range, uint64_t page) {
  const uint64_t begin = std::max(range.begin, page), end = std::min(range.end, page + page_size());
  return begin < end ? end - begin : 0;
}

}  // namespace

Range Accountant::extent_of(uint64_t address, uint64_t size, uint64_t slack) const {
  constexpr uint64_t kGlibcHeader = 8;
  return {address - (layout_.uses_glibc_malloc ? kGlibcHeader : 0), address + size + slack};
}

void Accountant::add_block(uint64_t address, uint64_t size, uint64_t slack) {
  const Range extent = extent_of(address, size, slack);
  const auto add_part = [&](uint64_t page, PageBytes& used) {
    // Blocks overlap only if a free was not seen.
    const uint64_t bytes = std::min(bytes_on_page(extent, page), page_size() - used);
    const uint64_t requested = std::min(bytes_on_page({address, address + size}, page), bytes);
    used += bytes;
    live_bytes_ += requested;
    rounding_bytes_ += bytes - requested;
  };
  ++block_count_;
  const uint64_t first_page = round_down(extent.begin, page_size());
  if (PageBytes* used = pages_.used_bytes_at(first_page)) add_part(first_page, *used);
  if (extent.end > first_page + page_size()) pages_.for_each({first_page + 1, extent.end}, add_part);
}

// A page's free bytes are shared among its blocks by their size. Only a block's first and last page can have any.
void Accountant::weigh_block(uint64_t address, uint64_t size, uint64_t slack, trace::StackId stack) {
  if (!layout_.knows_every_block) return;
  const Range extent = extent_of(address, size, slack);
  const auto pinned_on = [&](uint64_t page) -> uint64_t {
    const PageBytes* used = pages_.used_bytes_at(page);
    if (used == nullptr || *used == 0 || *used > page_size() / 2) return 0;
    return (page_size() - *used) * std::min<uint64_t>(bytes_on_page(extent, page), *used) / *used;
  };
  const uint64_t first = round_down(extent.begin, page_size());
  const uint64_t last = round_down(extent.end - 1, page_size());
  const uint64_t pinned = pinned_on(first) + (last != first ? pinned_on(last) : 0);
  if (pinned == 0) return;
  trace::Survivors& survivors = survivors_[stack];
  survivors = {stack, survivors.count + 1, survivors.bytes + size, survivors.pinned_bytes + pinned};
}

trace::ResidentShare& Accountant::share(trace::Use use, trace::StackId stack, trace::StringId name) {
  return shares_.try_emplace({use, stack, name}, trace::ResidentShare{.use = use, .stack = stack, .name = name})
      .first->second;
}

// A page that holds a block counts as heap, whoever owns the range.
void Accountant::assign(Range range, trace::Use use, trace::StackId stack, trace::StringId name) {
  using trace::Use;
  if (use == Use::kFreePages && !layout_.knows_every_block) use = Use::kUndividedHeap;
  const auto parts = unassigned_.take({round_down(range.begin, page_size()), round_up(range.end, page_size())});
  if (parts.empty()) return;
  trace::ResidentShare& own = share(use, stack, name);
  uint64_t& between_blocks = share(layout_.knows_every_block ? Use::kFreeInUsedPages : Use::kUndividedHeap).bytes;
  if (use == Use::kMapped || use == Use::kStacks) ++own.count;
  for (const Range part : parts) {
    if (use == Use::kMapped) own.mapped_bytes += part.size();
    pages_.for_each(part, [&](uint64_t /*page*/, PageBytes used) {
      (used == 0 ? own.bytes : between_blocks) += page_size() - used;
    });
  }
}

void Accountant::assign_area(const Area& area) {
  using trace::Use;
  switch (area.owner) {
    case Owner::kTracer:
      return assign(area.range, Use::kTracer);
    case Owner::kAllocator:
      return assign(area.range, Use::kFreePages);
    case Owner::kStack:
    case Owner::kFinishedStack:
      return assign(area.range, Use::kStacks);
    case Owner::kAllocatorState:
    case Owner::kModuleData:
      return assign(area.range, Use::kGlobals, 0, catalog_.intern(area.module.file->path()));
    case Owner::kProgramMapping:
      return assign(area.range, Use::kMapped, area.stack);
    default:
      return;
  }
}

// Only the sum of a file's mapping is known, and not its pages.
void Accountant::add_files() {
  using trace::Use;
  RangeSet data;
  for (const Area& area : layout_.space.areas) {
    if (area.owner == Owner::kModuleData) data.add({round_down(area.range.begin, page_size()), area.range.end});
  }
  for (const process::KernelMapping& mapping : pages_.mappings()) {
    if (mapping.is_private_memory() || mapping.resident_bytes == 0) continue;
    const Use use = data.contains(mapping.range.begin) ? Use::kGlobals : Use::kFiles;
    const std::string_view name =
        mapping.name.starts_with("/dev/zero") ? "shared memory" : std::string_view(mapping.name);
    (is_tracers_file(name) ? share(Use::kTracer) : share(use, 0, catalog_.intern(name))).bytes +=
        mapping.resident_bytes;
  }
}

bool Accountant::holds_blocks(Range range) {
  bool found = false;
  pages_.for_each(range, [&](uint64_t /*page*/, PageBytes used) { found |= used != 0; });
  return found;
}

// A page that two areas share goes to the first.
void Accountant::finish(trace::ResidentAccount& account) {
  using trace::Use;
  for (const process::KernelMapping& mapping : pages_.mappings()) {
    account.resident_bytes += mapping.resident_bytes;
    if (mapping.is_private_memory()) unassigned_.add(mapping.range);
  }
  for (const Area& area : layout_.space.areas) assign_area(area);
  add_files();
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
