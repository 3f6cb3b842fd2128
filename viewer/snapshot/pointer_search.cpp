#include "snapshot/pointer_search.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "snapshot/reading.h"
#include "support/parallel.h"

namespace heapscope::snapshot {
namespace {

using Sources = std::span<const BlockIndex::Extent>;

// The words of a range that lie in these sources, which ascend.
struct Share {
  Range range;
  Sources sources;
};

// Divides the sources into parts of about equal work. Small neighbours are read in one piece. No gap between them can
// hold a whole page, which might be another mapping's.
std::vector<std::vector<Share>> divide(const Heap& heap, Sources sources) {
  const CachedMemory& space = heap.memory();
  // From this size on, asking the kernel which pages were written is cheaper than reading them.
  constexpr uint64_t kSparseSize = 32768;
  constexpr uint64_t kPartSize = 2 << 20;
  std::vector<std::vector<Share>> parts;
  uint64_t filled = kPartSize;
  const auto add = [&](Range range, Sources within) {
    for (uint64_t size = 0; range.begin < range.end; range.begin += size) {
      if (filled >= kPartSize) {
        parts.emplace_back();
        filled = 0;
      }
      size = std::min(range.end, round_down(range.begin + kPartSize, kPageSize)) - range.begin;
      parts.back().push_back({{range.begin, range.begin + size}, within});
      filled += size + kPageSize;
    }
  };
  for (size_t count = 1; !sources.empty(); sources = sources.subspan(std::exchange(count, 1))) {
    Range run = {sources.front().begin, sources.front().end()};
    if (run.size() >= kSparseSize) {
      for (const Range written : space.written_parts(run)) add(written, sources.first(1));
      continue;
    }
    for (; count < sources.size() && run.size() < kPartSize / 2; run.end = sources[count++].end()) {
      const Range gap = {run.end, round_up(run.end, kPageSize) + kPageSize};
      if (sources[count].size >= kSparseSize || !gap.contains(sources[count].begin)) break;
    }
    // The written pages of an exiting fork are known already.
    if (!heap.process().is_exiting_fork) {
      add(run, sources.first(count));
      continue;
    }
    for (const Range written : space.written_parts(run)) add(written, sources.first(count));
  }
  return parts;
}

// Reads memory through a window that fits the processor's cache, and sieves its words in steps, each of which is a
// tight loop: pointers and numbers alternate too irregularly for branches.
class Sieve {
 public:
  Sieve(const Heap& heap, Repeats repeats) : heap_(heap), repeats_(repeats), filter_(heap) {}

  void search(const Share& share) {
    const BlockIndex::Extent* source = share.sources.data();
    const uint64_t end = round_down(share.range.end, kWordSize);
    for (uint64_t begin = round_up(share.range.begin, kWordSize); begin < end;) {
      const std::span window(words_.data(), std::min(words_.size(), (end - begin) / kWordSize));
      const size_t count = heap_.process().memory->read(begin, std::as_writable_bytes(window)) / kWordSize;
      choose_candidates(begin, mark_addresses(count), source);
      begin = count != 0 ? begin + count * kWordSize : round_down(begin, kPageSize) + kPageSize;
    }
  }

  std::vector<FoundPointer> finish() && {
    look_up();
    return std::move(found_);
  }

 private:
  static constexpr size_t kWindowWords = 16384;
  static constexpr size_t kBatch = 64;

  struct Candidate {
    uint64_t slot;
    uint64_t address;
    uint32_t from;
  };

  // A plain block that this source is known to point into.
  struct Seen {
    uint64_t begin = 0;
    uint32_t size = 0;
    uint32_t from = 0;
  };

  Seen& seen_near(uint64_t address) { return seen_[(address >> 14) % seen_.size()]; }

  std::span<const uint16_t> mark_addresses(size_t count) {
    const BlockIndex& index = heap_.index();
    const uint64_t address_bits = index.address_bits();
    size_t marked = 0;
#pragma GCC unroll 4
    for (size_t word = 0; word < count; word++) {
      marks_[marked] = word;
      marked += index.may_hold(words_[word] & address_bits);
    }
    return {marks_.data(), marked};
  }

  void choose_candidates(uint64_t begin, std::span<const uint16_t> marks, const BlockIndex::Extent*& source) {
    const uint64_t address_bits = heap_.index().address_bits();
    size_t pending = pending_;
    for (const uint16_t word : marks) {
      const uint64_t slot = begin + word * kWordSize, address = words_[word] & address_bits;
      while (source->end() < slot + kWordSize) ++source;
      if (slot < source->begin || heap_.explained().contains(slot, hint_)) continue;
      const Seen& seen = seen_near(address);
      candidates_[pending] = {slot, address, source->node};
      pending += (seen.from != source->node) | (address - seen.begin >= seen.size);
      if (pending == candidates_.size()) {
        pending_ = std::exchange(pending, 0);
        look_up();
      }
    }
    pending_ = pending;
  }

  // Looking up many words together lets their cache misses overlap.
  void look_up() {
    const BlockIndex& index = heap_.index();
    const std::span candidates(candidates_.data(), std::exchange(pending_, 0));
    std::array<const uint32_t*, kBatch> buckets;
    std::array<const BlockIndex::Extent*, kBatch> firsts;
    for (size_t i = 0; i < candidates.size(); i++)
      __builtin_prefetch(buckets[i] = &index.bucket_of(candidates[i].address));
    for (size_t i = 0; i < candidates.size(); i++) {
      __builtin_prefetch(firsts[i] = index.first_candidate(*buckets[i]));
      __builtin_prefetch(firsts[i] + 3);
    }
    for (size_t i = 0; i < candidates.size(); i++) {
      const auto [slot, address, from] = candidates[i];
      const BlockIndex::Extent* target = BlockIndex::extent_at(address, firsts[i]);
      if (target == nullptr) {
        const NodeId ended = block_ending_at(heap_, address);
        if (ended != trace::kNoNode) found_.push_back({slot, from, ended});
        continue;
      }
      if (repeats_ == Repeats::kFilter) {
        if (!filter_.needs_every_edge(target->node)) seen_near(address) = {target->begin, target->size, from};
        if (filter_.is_repeat(from, target->node)) continue;
      }
      found_.push_back({slot, from, target->node});
    }
  }

  const Heap& heap_;
  Repeats repeats_;
  WordSet::Hint hint_;
  std::array<uint64_t, kWindowWords> words_;
  std::array<uint16_t, kWindowWords> marks_;
  std::array<Candidate, kBatch> candidates_;
  size_t pending_ = 0;
  std::array<Seen, 1024> seen_;  // saves the look-up of most repeats
  RepeatFilter filter_;
  std::vector<FoundPointer> found_;
};

}  // namespace

void search_for_pointers(const Heap& heap, Sources sources, Repeats repeats,
                         const std::function<void(std::span<const FoundPointer>)>& found) {
  const std::vector<std::vector<Share>> parts = divide(heap, sources);
  produce_in_parallel(
      parts.size(),
      [&](size_t part) {
        const auto sieve = std::make_unique<Sieve>(heap, repeats);
        for (const Share& share : parts[part]) sieve->search(share);
        return std::move(*sieve).finish();
      },
      found);
}

}  // namespace heapscope::snapshot
