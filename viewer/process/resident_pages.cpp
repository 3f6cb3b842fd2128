#include "process/resident_pages.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <cstdlib>

#include "process/proc_files.h"

namespace heapscope::process {

ResidentPages::ResidentPages(int tid) {
  const PageMap page_map(tid);
  if (!page_map) return;
  parse_smaps(read_proc_file(tid, "smaps"));
  for (const KernelMapping& mapping : mappings_) {
    if (mapping.is_private_memory() && mapping.resident_bytes != 0) find_pages(mapping, page_map);
  }
}

void ResidentPages::parse_smaps(const std::string& text) {
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const auto bytes_after = [&](absl::string_view key) {
      return line.substr(0, key.size()) == key ? std::strtoull(line.data() + key.size(), nullptr, 10) * 1024 : 0;
    };
    if (line[0] >= 'A' && line[0] <= 'Z' && !mappings_.empty()) {
      mappings_.back().resident_bytes += bytes_after("Rss:");
      swapped_bytes_ += bytes_after("Swap:");
      lazily_freed_bytes_ += bytes_after("LazyFree:");
      if (absl::StartsWith(line, "VmFlags:")) {
        const auto has = [&](absl::string_view flag) { return absl::StrContains(line, flag); };
        mappings_.back().is_left_out_of_forks = has(" dc") || has(" wf");
        mappings_.back().would_notice_fork = has(" um") || has(" uw") || has(" ui") || has(" ht");
      }
      continue;
    }
    mappings_.push_back({parse_maps_line(std::string(line)).value_or(Mapping{})});
  }
}

// A page that was only ever read is the kernel's one page of zeros, which counts as present but not as resident. It
// looks like one that is shared since a fork, so of those only as many are taken as the mapping's sum leaves room for.
void ResidentPages::find_pages(const KernelMapping& mapping, const PageMap& page_map) {
  constexpr uint64_t kLargestSearched = uint64_t{256} << 30;  // a reservation such as a sanitizer's would take seconds
  const uint64_t first = mapping.range.begin / platform::page_size(), end = mapping.range.end / platform::page_size();
  uint64_t missing = mapping.resident_bytes / platform::page_size();
  if (missing == end - first || mapping.range.size() > kLargestSearched) {
    for (uint64_t page = first; page < first + missing; ++page) add_page(page);
    return;
  }
  std::vector<uint64_t> shared;
  page_map.for_each(mapping.range, [&](uint64_t page, PageMap::Entry entry) {
    if (entry.is_present() && entry.is_exclusive()) {
      add_page(page);
      --missing;
    } else if (entry.is_present() && shared.size() < missing) {
      shared.push_back(page);
    }
    return missing != 0;
  });
  for (size_t i = 0; i < std::min(missing, shared.size()); ++i) add_page(shared[i]);
}

void ResidentPages::add_page(uint64_t page) {
  const uint64_t number = page / kPagesInGroup;
  if (number != last_number_) last_ = index_[last_number_ = number] = &groups_[number];
  last_->resident[page % kPagesInGroup] = true;
}

void ResidentPages::look_up(uint64_t number) {
  const auto found = index_.find(last_number_ = number);
  last_ = found != index_.end() ? found->second : nullptr;
}

}  // namespace heapscope::process
