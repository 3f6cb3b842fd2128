#include "allocators/glibc/chunks.h"

#include <optional>

namespace heapscope::allocators::glibc {
namespace {

class ChunkWalk {
 public:
  ChunkWalk(WalkedProcess& process, Range run, uint64_t top, FoundHeap& heap)
      : process_(process), run_(run), top_(top), heap_(heap) {}

  void walk() {
    const size_t first_block = heap_.blocks.size();
    for (uint64_t chunk = run_.begin; chunk + kHeaderSize < run_.end;) {
      const Step step = step_from(chunk);
      if (step.kind == Kind::kUsed) heap_.add({chunk + kHeaderSize, step.next + kWordSize});
      if (step.kind == Kind::kUsed || step.kind == Kind::kFree) {
        chunk = step.next;
        continue;
      }
      uint64_t unread_from = step.next;
      if (step.kind == Kind::kDamaged) {
        heap_.note_damage("the chunk", chunk);
        // The size that led here may be the wrong one.
        if (heap_.blocks.size() > first_block && heap_.blocks.back().range().contains(chunk)) {
          unread_from = heap_.blocks.back().address;
          heap_.blocks.pop_back();
        }
      }
      chunk = next_sound_chunk(std::max(step.next, chunk + kAlignment));
      if (chunk > unread_from) heap_.unread.push_back({unread_from, std::min(chunk + kWordSize, run_.end)});
    }
  }

 private:
  enum class Kind { kUsed, kFree, kLast, kDamaged };  // what follows a last one may be the program's own, from sbrk
  struct Step {
    Kind kind;
    uint64_t next;
  };

  Step step_from(uint64_t chunk) {
    const auto header = process_.at<ChunkHeader>(chunk);
    const uint64_t size = header.size(), next = chunk + size;
    if (chunk == top_) {  // whose size may not have been written yet
      return {Kind::kLast, size <= run_.end - chunk && size != 0 && next % kPageSize == 0 ? next : run_.end};
    }
    const uint64_t limit = chunk < top_ && run_.contains(top_) ? top_ : run_.end - kHeaderSize;
    if ((header.size_and_flags & kIsMapped) != 0 || size == 0 || size % kAlignment != 0 || size > limit - chunk) {
      return {Kind::kDamaged, chunk};
    }
    const auto after = process_.at<ChunkHeader>(next);
    // An arena that continues elsewhere ends with fenceposts: two bare headers, or in a thread's heap a last one of
    // size 0.
    if (next == run_.end - kHeaderSize && after.size() == 0) return {Kind::kLast, run_.end};
    if (size == kHeaderSize) {
      const uint64_t end = round_up(next + kHeaderSize, kPageSize);
      const bool is_fence = after.size() == kHeaderSize && end - chunk <= 3 * kHeaderSize;
      return is_fence ? Step{Kind::kLast, end} : Step{Kind::kDamaged, chunk};
    }
    if (after.is_previous_in_use() || next == top_) return {Kind::kUsed, next};
    return after.previous_size == size ? Step{Kind::kFree, next} : Step{Kind::kDamaged, chunk};
  }

  bool is_in_bin(uint64_t chunk) {
    constexpr uint64_t kForward = kHeaderSize, kBack = kHeaderSize + kWordSize;
    return process_.at(process_.at(chunk + kForward) + kBack) == chunk &&
           process_.at(process_.at(chunk + kBack) + kForward) == chunk;
  }

  // Free memory keeps the headers of the chunks that it once was. But each of those looks free, and is in no bin.
  bool starts_sound_chain(uint64_t chunk) {
    constexpr int kConvincingSteps = 16;
    for (int steps = 0; steps < kConvincingSteps; ++steps) {
      const Step step = step_from(chunk);
      if (step.kind == Kind::kDamaged || (step.kind == Kind::kFree && !is_in_bin(chunk))) return false;
      if (step.kind == Kind::kLast) return true;
      chunk = step.next;
    }
    return true;
  }

  uint64_t next_sound_chunk(uint64_t from) {
    if (from >= run_.end) return run_.end;
    for (const Range part : process_.memory().written_parts({from, run_.end})) {
      for (uint64_t chunk = round_up(part.begin, kAlignment); chunk + kHeaderSize < part.end; chunk += kAlignment) {
        if (starts_sound_chain(chunk)) return chunk;
      }
    }
    return run_.end;
  }

  WalkedProcess& process_;
  const Range run_;
  const uint64_t top_;
  FoundHeap& heap_;
};

struct MappedChunk {
  Range block;
  uint64_t end;  // of its mapping
};

// The first word is the distance from the mapping's start. Since 2.43 its lowest bit stands for huge pages, and the
// size leaves out a header.
std::optional<MappedChunk> mapped_chunk_at(WalkedProcess& process, uint64_t base, uint64_t chunk) {
  const auto header = process.at<ChunkHeader>(chunk);
  if ((header.size_and_flags & kFlags) != kIsMapped || (header.previous_size & ~uint64_t{1}) != chunk - base) return {};
  const uint64_t end = chunk + header.size();
  if (end <= chunk + kHeaderSize) return {};
  if (end % kPageSize == 0) return MappedChunk{{chunk + kHeaderSize, end}, end};
  if ((end + kHeaderSize) % kPageSize != 0) return {};
  return MappedChunk{{chunk + kHeaderSize, end + kWordSize}, end + kHeaderSize};
}

// An aligned block has a second header, and only that one follows a change of its size. Nothing is written between the
// two. Its offset is a power of two, or any number of pages.
std::optional<MappedChunk> aligned_chunk_in(WalkedProcess& process, Range mapping) {
  for (uint64_t offset = kSmallestChunk; offset < kPageSize; offset *= 2) {
    if (const auto chunk = mapped_chunk_at(process, mapping.begin, mapping.begin + offset - kHeaderSize)) return chunk;
  }
  if (process.at(mapping.begin + kHeaderSize) != 0) return {};
  constexpr uint64_t kLargestAlignment = 1 << 30;
  const Range lead = overlap(mapping, {mapping.begin, mapping.begin + kLargestAlignment});
  for (const Range part : process.memory().written_parts(lead)) {
    for (uint64_t end = part.begin + kPageSize; end <= part.end; end += kPageSize) {
      if (process.at(end - kWordSize) != 0) return mapped_chunk_at(process, mapping.begin, end - kHeaderSize);
    }
  }
  return {};
}

}  // namespace

void walk_chunks(WalkedProcess& process, Range run, uint64_t top, FoundHeap& heap) {
  ChunkWalk(process, run, top, heap).walk();
}

uint64_t find_mapped_chunks(WalkedProcess& process, const std::vector<Range>& candidates, FoundHeap& heap) {
  uint64_t bytes = 0, page = 0;
  for (const Range range : candidates) {
    for (const Range part : process.memory().written_parts(range)) {
      for (page = std::max(page, round_up(part.begin, kPageSize)); page < part.end;) {
        std::optional<MappedChunk> chunk = mapped_chunk_at(process, page, page);
        if (const auto aligned = chunk ? aligned_chunk_in(process, {page, chunk->end}) : std::nullopt) chunk = aligned;
        if (!chunk || !process.is_mapped({page, chunk->end})) {
          page += kPageSize;
          continue;
        }
        heap.add(chunk->block);
        bytes += chunk->end - std::exchange(page, chunk->end);
      }
    }
  }
  return bytes;
}

}  // namespace heapscope::allocators::glibc
