#include "process/core/core_memory.h"

namespace heapscope::process {

RangeSet CoreMemory::everything() {
  RangeSet all;
  all.add({0, UINT64_MAX});
  return all;
}

void CoreMemory::add(Range range, const Descriptor& file, uint64_t offset, bool is_written) {
  if (range.begin >= range.end) return;
  for (const Range part : missing_.take(range)) {
    pieces_[part.end] = {part, file.get(), offset + (part.begin - range.begin), is_written};
  }
}

bool CoreMemory::has(uint64_t address) const {
  const auto piece = pieces_.upper_bound(address);
  return piece != pieces_.end() && piece->second.range.contains(address);
}

size_t CoreMemory::read(uint64_t address, std::span<std::byte> into) {
  size_t done = 0;
  while (done < into.size() && has(address + done)) {
    const uint64_t next = address + done;
    const Piece& piece = pieces_.upper_bound(next)->second;
    const ssize_t size = pread(piece.file, &into[done], std::min<uint64_t>(into.size() - done, piece.range.end - next),
                               static_cast<off_t>(piece.offset + (next - piece.range.begin)));
    if (size <= 0) break;
    done += size;
  }
  return done;
}

// The kernel leaves a hole in the core for each page that the program never touched.
void CoreMemory::add_written_parts(const Mapping& /*mapping*/, Range range, std::vector<Range>& parts) {
  for (auto each = pieces_.upper_bound(range.begin); each != pieces_.end(); ++each) {
    const Piece& piece = each->second;
    if (piece.range.begin >= range.end) return;
    if (!piece.is_written) continue;
    const uint64_t shift = piece.range.begin - piece.offset;
    for (Range rest = overlap(range, piece.range); rest.size() != 0;) {
      const off_t data = lseek(piece.file, static_cast<off_t>(rest.begin - shift), SEEK_DATA);
      if (data < 0 || static_cast<uint64_t>(data) >= rest.end - shift) break;
      const uint64_t hole = std::min<uint64_t>(lseek(piece.file, data, SEEK_HOLE), rest.end - shift);
      // gdb does not align a mapping in the file.
      const Range part = overlap(rest, {round_down(data + shift, kPageSize), round_up(hole + shift, kPageSize)});
      append_range(parts, part);
      rest.begin = part.end;
    }
  }
}

}  // namespace heapscope::process
