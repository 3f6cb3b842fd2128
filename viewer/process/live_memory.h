#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "process/copied_ranges.h"
#include "process/image.h"
#include "process/page_map.h"

namespace heapscope::process {

// Both need the same permission as ptrace, and return how many bytes they copied.
size_t read_memory(int tid, uint64_t address, std::span<std::byte> into);
size_t write_memory(int tid, uint64_t address, std::span<const std::byte> bytes);

// The memory of a process that exists, read from outside.
class LiveMemory : public Memory {
 public:
  // The fast way of reading pins pages, which gives the process a copy of each that it shared since a fork.
  enum class Pages : bool { kOwn, kSharedSinceFork };

  // `written` is an address that the process has written to. It shows whether the page map can be trusted, since in
  // some sandboxes that is empty. Reading this address bypasses all caches, and so reveals whether the process still
  // exists.
  LiveMemory(int tid, uint64_t written, Pages pages = Pages::kOwn);

  size_t read(uint64_t address, std::span<std::byte> into) override;
  void add_written_parts(const Mapping& mapping, Range range, std::vector<Range>& parts) override;

  // From now on, a private page that another process still maps counts as not written. For a forked child that stands
  // still and has no child itself, that leaves the pages that it wrote since the fork. Returns them, with its shared
  // mappings; or nothing if the kernel does not tell.
  std::optional<std::vector<Range>> ignore_inherited_pages(std::span<const Mapping> mappings);

 private:
  void add_mapped_pages(const Mapping& mapping, Range range, bool with_inherited, std::vector<Range>& parts) const;
  std::span<const Range> own_pages_from(uint64_t address) const;
  void add_data_of_file(const Mapping& mapping, Range range, RangeSet& parts) const;

  int tid_;
  uint64_t written_;
  Pages pages_;
  Descriptor file_;
  PageMap page_map_;
  std::optional<std::vector<Range>> own_pages_;  // if inherited ones are ignored
  std::vector<Range> own_private_pages_;
  std::once_flag has_copied_;
  CopiedRanges copy_;  // of those
};

}  // namespace heapscope::process
