#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "platform/native/machine.h"
#include "process/proc_files.h"
#include "support/range_set.h"

namespace heapscope::process {

// /proc/PID/pagemap: what the kernel knows about each page of a process.
class PageMap {
 public:
  struct Entry {
    uint64_t bits;

    bool is_present() const { return (bits >> 63 & 1) != 0; }
    bool is_swapped() const { return (bits >> 62 & 1) != 0; }
    bool is_of_file() const { return (bits >> 61 & 1) != 0; }    // or of shared memory
    bool is_exclusive() const { return (bits >> 56 & 1) != 0; }  // no other process maps it
  };

  PageMap() = default;
  explicit PageMap(int tid) : file_(open_proc_file(tid, "pagemap")) {}
  explicit operator bool() const { return bool(file_); }

  // Calls `visit(page number, entry)` for the pages of a range that is not empty, until that returns false. Returns the
  // number of the first page that it did not visit, which also happens when the map cannot be read.
  template <typename Visit>
  uint64_t for_each(Range range, Visit visit) const {
    std::array<Entry, 4096> entries;
    const uint64_t end = round_up(range.end, platform::page_size()) / platform::page_size();
    uint64_t page = range.begin / platform::page_size();
    while (page < end) {
      const size_t wanted = std::min<uint64_t>(entries.size(), end - page);
      const ssize_t size = pread(file_.get(), entries.data(), wanted * sizeof(Entry), page * sizeof(Entry));
      if (size <= 0) break;
      for (size_t i = 0; i < size / sizeof(Entry); ++i) {
        if (!visit(page++, entries[i])) return page;
      }
    }
    return page;
  }

 private:
  Descriptor file_;
};

}  // namespace heapscope::process
