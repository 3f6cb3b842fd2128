#pragma once

#include <span>

#include "analysis/graph/leaks.h"
#include "support/output_file.h"

// Memory graphs in other tools' formats.
namespace heapscope::output {

// V8's format, for the Memory panel of Chrome's DevTools. An edge that keeps nothing alive is a weak one there.
void write_heap_snapshot(OutputFile& file, const analysis::MemoryGraph& graph, const analysis::Verdicts& verdicts);

// Graphviz: each kind of retain cycle as a ring, or one path from a root.
void write_dot_cycles(OutputFile& file, std::span<const analysis::CycleGroup> cycles);
void write_dot_path(OutputFile& file, std::span<const analysis::Link> path);

}  // namespace heapscope::output
