#pragma once

#include <cstdint>
#include <stop_token>

#include "trace/file/chunk_output.h"
#include "trace/index/trace_index.h"

namespace heapscope::trace {

// Writes a shorter trace of at most `budget` bytes, in which a checkpoint stands in for the oldest events and old
// snapshots are thinned. Whatever the recorder appends to the old trace can follow it unchanged.
// Throws Error, having written nothing, if the checkpoint alone does not fit. Returns false if it was asked to stop.
bool fold(const TraceIndex& trace, uint64_t budget, ChunkOutput& output, const std::stop_token& stop = {});

// Writes a trace with all events folded and no snapshots, in which every id is as it was.
void write_digest(const TraceIndex& trace, ChunkOutput& output);

}  // namespace heapscope::trace
