#pragma once

#include <functional>
#include <span>
#include <string>

#include "analysis/replay/moment.h"
#include "analysis/replay/sampling.h"
#include "trace/reader.h"

// A bounded trace has its oldest events only as sums. They are replayed a slice at a time.
namespace heapscope::analysis {

// The size of blocks that were freed in the folded past, which keeps only their sum.
inline constexpr uint64_t kFoldedSize = UINT64_MAX;

// What happened within a slice to some blocks that are alike.
struct FoldedChange {
  trace::Event origin;  // an allocation like theirs; its block is the first of the slice of their birth
  Amount allocated;
  Amount freed;
  Amount left;  // by a process that ended

  Amount live() const { return allocated - freed - left; }  // wraps around if they became fewer
};

struct FoldedSlice {
  std::span<const FoldedChange> changes;
  trace::FoldedMoment end;
  bool in_range = false;               // else it precedes `from`
  trace::BlockNumber first_block = 0;  // in the range, blocks from this one on were born in it
};
using FoldedVisitor = std::function<void(const FoldedSlice&)>;

// Whether the trace can tell what came before the moment from what came after.
bool can_divide_at(const trace::Reader& reader, const Moment& moment);

// "from 12.3 s on", rounded up so that the time can be typed.
std::string kept_events_phrase(const trace::Reader& reader);

// Visits the slices up to `to`. `start` stands before the first kept event. Returns the first block of the range, if
// that starts in the folded past or at its end. Throws Error if the trace cannot divide at either moment.
trace::BlockNumber replay_folded(const trace::Reader& reader, const trace::EventDecoder& start, const Moment& from,
                                 const Moment& to, const FoldedVisitor& visit);

}  // namespace heapscope::analysis
