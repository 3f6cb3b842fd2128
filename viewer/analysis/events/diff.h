#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/replay/sampling.h"
#include "trace/reader.h"

namespace heapscope::analysis {

struct Figures {
  Amount allocated;
  Amount at_peak;  // alive at the peak of the whole trace
  Amount persistent;
  bool operator==(const Figures&) const = default;
};

struct Comparison {
  std::string name;
  Figures before;
  Figures after;
};

// A node of the call tree of both runs. Its figures include its callees'.
struct DiffNode {
  uint32_t parent = 0;  // a smaller index; node 0 is the root
  uint32_t name = 0;    // in `Diff::names`
  Figures before;
  Figures after;
};

// Runs are matched by the names of types and functions, never by address or line, so they may be different builds.
struct Diff {
  Comparison total;
  std::vector<Comparison> types;  // only what changed: the largest change at the peak first, then in bytes allocated
  std::vector<Comparison> functions;
  std::vector<std::string> names;
  std::vector<DiffNode> tree;  // for a differential flame graph
  // One of the traces has no events, so the last snapshots were compared. Only types have figures, and those are the
  // `persistent` ones, in block sizes.
  bool is_of_snapshots = false;
};

enum class DiffTree : bool { kWithout, kWith };
Diff diff(const trace::Reader& before, const trace::Reader& after, DiffTree tree);

}  // namespace heapscope::analysis
