#include "process/copied_ranges.h"

#include <sys/uio.h>

#include <algorithm>
#include <climits>

namespace heapscope::process {

CopiedRanges::CopiedRanges(int tid, std::span<const Range> ranges) {
  constexpr size_t kMostBytes = 6 << 20;
  std::vector<Copy> copies;
  std::vector<iovec> remote;
  size_t size = 0;
  for (const Range range : ranges) {
    copies.push_back({range, size});
    remote.push_back({reinterpret_cast<void*>(range.begin), range.size()});
    size += range.size();
  }
  if (size > kMostBytes || remote.size() > IOV_MAX) return;
  bytes_ = std::make_unique_for_overwrite<std::byte[]>(size);
  const iovec local = {bytes_.get(), size};
  if (process_vm_readv(tid, &local, 1, remote.data(), remote.size(), 0) == static_cast<ssize_t>(size)) {
    copies_ = std::move(copies);
  }
}

bool CopiedRanges::read(uint64_t address, std::span<std::byte> into) const {
  const auto copy = std::ranges::partition_point(copies_, [&](const Copy& each) { return each.range.end <= address; });
  if (copy == copies_.end() || address < copy->range.begin || into.size() > copy->range.end - address) return false;
  std::copy_n(&bytes_[copy->offset + (address - copy->range.begin)], into.size(), into.begin());
  return true;
}

}  // namespace heapscope::process
