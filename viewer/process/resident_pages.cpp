#include "process/resident_pages.h"

#include <absl/strings/str_split.h>

#include <cstdlib>

#include "process/mapping.h"
#include "process/proc_files.h"

namespace heapscope::process {

ResidentPages::ResidentPages(int tid) {
  const Descriptor page_map = open_proc_file(tid, "pagemap");
  if (!page_map) return;
  parse_smaps(read_proc_file(tid, "smaps"));
  for (const KernelMapping& mapping : mappings_) {
    if (mapping.is_anonymous && mapping.resident_bytes != 0) find_pages(mapping, page_map);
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
      continue;
    }
    Mapping heading = parse_maps_line(std::string(line)).value_or(Mapping{});
    const bool is_anonymous = heading.anonymous && !heading.shared && !heading.name.starts_with("[v");
    mappings_.push_back({heading.range, heading.readable, heading.writable, is_anonymous, std::move(heading.name)});
  }
}

// A page that was only ever read is the kernel's one page of zeros, which counts as present but not as resident. It
// looks like one that is shared since a fork, so of those only as many are taken as the mapping's sum leaves room for.
void ResidentPages::find_pages(const KernelMapping& mapping, const Descriptor& page_map) {
  constexpr uint64_t kPresent = uint64_t{1} << 63, kOursAlone = uint64_t{1} << 56;
  constexpr uint64_t kLargestSearched = uint64_t{256} << 30;  // a reservation such as a sanitizer's would take seconds
  const uint64_t first = mapping.range.begin / kPageSize, end = mapping.range.end / kPageSize;
  uint64_t missing = mapping.resident_bytes / kPageSize;
  if (missing == end - first || mapping.range.size() > kLargestSearched) {
    for (uint64_t page = first; page < first + missing; ++page) add_page(page);
    return;
  }
  std::vector<uint64_t> shared, entries(std::min<uint64_t>(end - first, 8192));
  for (uint64_t page = first; page < end && missing != 0;) {
    const ssize_t size = pread(page_map.get(), entries.data(), std::min(entries.size(), end - page) * sizeof(uint64_t),
                               page * sizeof(uint64_t));
    if (size <= 0) return;
    for (size_t i = 0; i < size / sizeof(uint64_t) && missing != 0; ++i, ++page) {
      if ((entries[i] & kPresent) == 0) continue;
      if ((entries[i] & kOursAlone) != 0) {
        add_page(page);
        --missing;
      } else if (shared.size() < missing) {
        shared.push_back(page);
      }
    }
  }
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
