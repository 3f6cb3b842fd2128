#include "process/live_memory.h"

#include <sys/uio.h>

#include <cerrno>

namespace heapscope::process {

size_t read_memory(int tid, uint64_t address, std::span<std::byte> into) {
  const iovec local = {into.data(), into.size()}, remote = {reinterpret_cast<void*>(address), into.size()};
  return std::max<ssize_t>(process_vm_readv(tid, &local, 1, &remote, 1, 0), 0);
}

size_t write_memory(int tid, uint64_t address, std::span<const std::byte> bytes) {
  const iovec local = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  const iovec remote = {reinterpret_cast<void*>(address), bytes.size()};
  return std::max<ssize_t>(process_vm_writev(tid, &local, 1, &remote, 1, 0), 0);
}

LiveMemory::LiveMemory(int tid, uint64_t written, Pages pages)
    : tid_(tid), written_(written), pages_(pages), file_(open_proc_file(tid, "mem")), page_map_(tid) {
  bool is_trusted = false;
  page_map_.for_each({written, written + 1}, [&](uint64_t /*page*/, PageMap::Entry entry) {
    return is_trusted = entry.is_present() || entry.is_swapped();
  });
  if (!is_trusted) page_map_ = {};
}

size_t LiveMemory::read(uint64_t address, std::span<std::byte> into) {
  if (own_pages_ && address != written_) {
    std::call_once(has_copied_, [&] { copy_ = CopiedRanges(tid_, own_private_pages_); });
    if (copy_.read(address, into)) return into.size();
  }
  size_t done = 0;
  while (done < into.size()) {  // one call moves 2 GB at most
    const std::span<std::byte> rest = into.subspan(done);
    const std::span<const Range> own = own_pages_from(address + done);
    const bool is_own = !own.empty() && own[0].begin <= address + done && address + into.size() <= own[0].end;
    ssize_t size = pages_ == Pages::kOwn || is_own || !file_ ? read_memory(tid_, address + done, rest) : 0;
    // Unlike process_vm_readv, the file also gives pages that the program has made unreadable.
    if (size == 0 && file_) size = pread(file_.get(), rest.data(), rest.size(), static_cast<off_t>(address + done));
    if (size <= 0) break;
    done += size;
  }
  return done;
}

std::span<const Range> LiveMemory::own_pages_from(uint64_t address) const {
  if (!own_pages_) return {};
  return {std::partition_point(own_pages_->begin(), own_pages_->end(), [&](Range part) { return part.end <= address; }),
          own_pages_->end()};
}

std::optional<std::vector<Range>> LiveMemory::ignore_inherited_pages(std::span<const Mapping> mappings) {
  if (!page_map_) return std::nullopt;
  own_pages_.emplace();
  for (const Mapping& mapping : mappings) {
    if (!mapping.readable || !(mapping.writable || mapping.anonymous)) continue;
    std::vector<Range> parts;
    mapping.shared ? parts.push_back(mapping.range) : add_mapped_pages(mapping, mapping.range, false, parts);
    for (const Range part : parts) {
      append_range(*own_pages_, part);
      if (!mapping.shared && mapping.writable) append_range(own_private_pages_, part);
    }
  }
  return own_pages_;
}

void LiveMemory::add_mapped_pages(const Mapping& mapping, Range range, bool with_inherited,
                                  std::vector<Range>& parts) const {
  const uint64_t unknown = page_map_.for_each(range, [&](uint64_t page, PageMap::Entry entry) {
    // A written page of a private mapping is no longer the file's.
    const bool is_written = !entry.is_of_file() && (entry.is_exclusive() || with_inherited);
    if (entry.is_swapped() || (entry.is_present() && (mapping.shared || is_written))) {
      append_range(parts, overlap(range, {page * platform::page_size(), (page + 1) * platform::page_size()}));
    }
    return true;
  });
  if (unknown * platform::page_size() < range.end)
    append_range(parts, overlap(range, {unknown * platform::page_size(), range.end}));
}

void LiveMemory::add_written_parts(const Mapping& mapping, Range range, std::vector<Range>& parts) {
  if (!page_map_ || range.size() == 0) return append_range(parts, range);
  if (own_pages_ && !mapping.shared) {
    for (const Range own : own_pages_from(range.begin)) {
      if (own.begin >= range.end) break;
      append_range(parts, overlap(range, own));
    }
    return;
  }
  // The kernel may have written a shared page to its file and dropped it. Reading all of a large file would take long.
  constexpr uint64_t kLargestFile = 64 << 20;
  if (!mapping.shared || mapping.range.size() > kLargestFile || own_pages_)
    return add_mapped_pages(mapping, range, true, parts);
  std::vector<Range> mapped;
  add_mapped_pages(mapping, range, true, mapped);
  RangeSet all;
  for (const Range part : mapped) all.add(part);
  add_data_of_file(mapping, range, all);
  for (const Range part : all.take({0, UINT64_MAX})) append_range(parts, part);
}

// Holes are left out, since reading an untouched page would make the kernel allocate it.
void LiveMemory::add_data_of_file(const Mapping& mapping, Range range, RangeSet& parts) const {
  const Descriptor file = open_proc_file(tid_, "root/" + mapping.name);
  const uint64_t base = mapping.range.begin - mapping.offset;
  for (uint64_t address = range.begin; address < range.end;) {
    const off_t data = lseek(file.get(), static_cast<off_t>(address - base), SEEK_DATA);
    const off_t hole = data < 0 ? data : lseek(file.get(), data, SEEK_HOLE);
    if (hole <= data) return;
    parts.add(overlap(range, {base + data, base + hole}));
    address = base + hole;
  }
}

}  // namespace heapscope::process
