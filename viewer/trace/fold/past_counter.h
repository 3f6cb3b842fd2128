#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/codec/live_blocks.h"
#include "trace/model/catalog.h"
#include "trace/model/event.h"
#include "trace/model/folded_past.h"

namespace heapscope::trace {

struct PastOutline {
  std::vector<FoldedMoment> fixed;  // must stay or become moments; only their times and indexes are given, rising
  Time column = 0;                  // the timeline gets one more moment in each stretch of this length
  size_t most_cells = 0;            // it is thinned until there are no more, or until only the fixed and peaks are left
};

// Adds events to a folded past, in one pass. The moment of a column is its highest point, or its end if the heap never
// rose within it. So the peak between any two moments is a moment too.
class PastCounter {
 public:
  // `threads` says under which id each thread's cells are counted. `live` is as at the last moment.
  PastCounter(const Catalog& catalog, std::span<const ThreadId> threads, PastOutline outline,
              std::vector<FoldedMoment> moments, std::span<const FoldedCell> cells, const LiveBlocks& live);

  void add(std::span<const Event> batch);

  // Ends the past at `time`. The blocks that ended processes left behind go into cells: see `has_ended`.
  void finish(Time time, const LiveBlocks& live);

  bool has_ended(ProcessId process) const { return ends_.contains(process); }
  const std::vector<FoldedMoment>& moments() const { return moments_; }
  std::vector<FoldedCell> cells() const;  // by stack

 private:
  struct Key {
    StackId stack;
    TypeId type;
    ThreadId thread;
    uint16_t born;
    uint16_t until : 15;
    uint16_t is_freed : 1;

    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      const auto words = std::bit_cast<std::array<uint64_t, 2>>(key);
      return Hash::combine(std::move(hash), words[0], words[1]);
    }
  };
  using Cells = absl::flat_hash_map<Key, Amount>;

  uint16_t slice_of_block(BlockNumber number) const;
  void count_free(const Event& event, const Amount& amount);
  void settle_since_high(size_t last_slice);
  void close_column(Time time, bool keeps_end);
  void thin();
  bool drop_moments(size_t wanted);

  const uint64_t sample_bytes_;
  std::span<const ThreadId> threads_;
  PastOutline outline_;
  size_t next_fixed_ = 0;
  Time column_end_ = 0;

  std::vector<FoldedMoment> moments_;
  Cells cells_;
  FoldedMoment now_;
  std::vector<uint64_t> live_bytes_of_process_;
  absl::flat_hash_map<ProcessId, uint64_t> ends_;  // the index of that event

  // The column's highest point so far counts as one more moment. A higher one replaces it, so the blocks that were
  // freed since are kept apart.
  FoldedMoment high_;
  Cells since_high_;
};

}  // namespace heapscope::trace
