#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/timeline/top_lists.h"

namespace heapscope::analysis {

// A stretch of the events: where to start to replay it, and the largest of the blocks that it frees.
// The last one has no events, and stands for the blocks that are never freed.
struct ReplaySegment {
  trace::EventDecoder start;
  uint64_t end_index = kNever;
  std::vector<TopList> top_lists;

  uint64_t first_index() const { return start.position().events; }
};

// The defaults give a billion events segments of a few million.
struct IndexLimits {
  uint64_t shortest_segment = 1'000'000;          // events
  size_t decoder_bytes = 300'000'000;             // of all segments, beyond one copy of the live blocks
  size_t blocks = 2'000'000;                      // in all top lists together
  size_t blocks_per_list = trace::kLongestBatch;  // in any one of them
};

// What one pass keeps, in bounded memory, so that a later question replays only the segments that can change its
// answer.
class EventIndex {
 public:
  EventIndex(const trace::Reader& reader, const Calls& calls, const IndexLimits& limits = {});

  const std::vector<ReplaySegment>& segments() const { return segments_; }

  const trace::FoldedMoment& kept_from() const { return reader_.kept_from(); }
  const trace::EventDecoder& start_before(const Moment& moment) const;
  EventPosition locate(const Moment& moment) const;  // in the folded past, the last of its moments that is not later

  // Visits the wanted blocks in no order: all of those in each segment that it `replays`, and from the other segments
  // those in the top lists. `wants` is called on several threads at once, and `visit` on one at a time.
  void visit_records(const std::function<bool(const ReplaySegment&)>& replays,
                     const std::function<bool(const BlockRecord&)>& wants, const RecordVisitor& visit) const;

 private:
  void visit_segment(const ReplaySegment& segment, bool whole, const RecordVisitor& visit) const;

  const trace::Reader& reader_;
  std::vector<ReplaySegment> segments_;
};

}  // namespace heapscope::analysis
