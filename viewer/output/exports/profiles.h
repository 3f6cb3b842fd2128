#pragma once

#include <cstdint>

#include "output/allocations.h"
#include "support/output_file.h"

// Allocations in other tools' formats. All but CSV need groups by stack.
namespace heapscope::output {

// alloc_objects and alloc_space are `allocated`; inuse_objects and inuse_space are `persistent`.
void write_pprof(OutputFile& file, const AllocationReport& report);

// What was allocated, or for a query of a lifespan, what was alive.
enum class FoldedValue : bool { kBytes, kCount };
void write_folded(OutputFile& file, const AllocationReport& report, FoldedValue value);

// The query's range as a timeline. The answer must be that of kAtPeak, and becomes the detailed snapshot.
void write_massif(OutputFile& file, const AllocationReport& report);

void write_csv(OutputFile& file, const AllocationReport& report);

}  // namespace heapscope::output
