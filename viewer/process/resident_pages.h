#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "process/mapping.h"
#include "process/page_map.h"
#include "support/range_set.h"

namespace heapscope::process {

using platform::PageBytes;

// An entry of /proc/PID/smaps.
struct KernelMapping : Mapping {
  // Whether its pages are the process's alone: not a file's, not shared, and not the kernel's, as those of [vdso] are.
  bool is_private_memory() const { return anonymous && !shared && !name.starts_with("[v"); }

  uint64_t resident_bytes = 0;
  bool is_left_out_of_forks = false;  // by MADV_DONTFORK or MADV_WIPEONFORK
  bool would_notice_fork = false;     // through userfaultfd, or by running out of huge pages
};

// Which of a process's pages are resident, as the kernel counts them, and a figure for each that the caller keeps.
// Files are known only by their sums. It is empty for a process that has ended or is closed to us.
class ResidentPages {
 public:
  explicit ResidentPages(int tid);

  const std::vector<KernelMapping>& mappings() const { return mappings_; }
  uint64_t swapped_bytes() const { return swapped_bytes_; }
  uint64_t lazily_freed_bytes() const { return lazily_freed_bytes_; }

  // Null unless the address lies on a resident page of anonymous memory.
  PageBytes* used_bytes_at(uint64_t address) {
    const uint64_t page = address / platform::page_size();
    if (page / kPagesInGroup != last_number_) look_up(page / kPagesInGroup);
    return last_ != nullptr && last_->resident[page % kPagesInGroup] ? &last_->used_bytes[page % kPagesInGroup]
                                                                     : nullptr;
  }

  // Calls `visit(page's address, its figure)` for each such page that starts within the range.
  template <typename Visit>
  void for_each(Range range, Visit visit) {
    const uint64_t first = round_up(range.begin, platform::page_size()) / platform::page_size();
    const uint64_t end = round_up(range.end, platform::page_size()) / platform::page_size();
    for (auto entry = groups_.lower_bound(first / kPagesInGroup); entry != groups_.end(); ++entry) {
      const uint64_t base = entry->first * kPagesInGroup;
      if (base >= end) return;
      for (uint64_t page = std::max(first, base); page < std::min(end, base + kPagesInGroup); ++page) {
        if (entry->second.resident[page - base])
          visit(page * platform::page_size(), entry->second.used_bytes[page - base]);
      }
    }
  }

 private:
  static constexpr uint64_t kPagesInGroup = 512;
  struct Group {
    std::bitset<kPagesInGroup> resident;
    std::array<PageBytes, kPagesInGroup> used_bytes = {};
  };

  void parse_smaps(const std::string& text);
  void find_pages(const KernelMapping& mapping, const PageMap& page_map);
  void add_page(uint64_t page);
  void look_up(uint64_t number);

  std::vector<KernelMapping> mappings_;
  uint64_t swapped_bytes_ = 0, lazily_freed_bytes_ = 0;
  std::map<uint64_t, Group> groups_;
  absl::flat_hash_map<uint64_t, Group*> index_;  // the same, for blocks that come in no order
  uint64_t last_number_ = UINT64_MAX;
  Group* last_ = nullptr;
};

}  // namespace heapscope::process
