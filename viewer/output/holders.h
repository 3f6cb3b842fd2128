#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph/dominator_groups.h"
#include "output/writers/json_writer.h"
#include "trace/reader.h"

// What holds a snapshot's memory. All text from here is printable.
namespace heapscope::output {

// "in snapshot 'warm', the largest of 3".
std::string chosen_snapshot_text(const trace::Reader& reader, size_t snapshot);

// Whole lines: its size and name, and a warning if even the largest snapshot is far from the peak.
std::string snapshot_heading(const trace::Reader& reader, size_t snapshot);

// The keys pid and snapshot, within an open object.
void write_snapshot_keys(JsonWriter& json, const trace::Reader& reader, size_t snapshot);

// For a key of GroupBy::kCategory: a type, or "blocks from parse_row".
std::string category_text(const analysis::Calls& calls, uint64_t category);

std::vector<std::string> sharer_names(const analysis::Calls& calls, const analysis::MemoryGraph& graph,
                                      const analysis::DominatorGroup& group);

struct HolderTree {
  const analysis::Calls& calls;
  const analysis::MemoryGraph& graph;
  const analysis::Ownership& ownership;
};

// The dominator tree, opened down its heaviest branches. Without a number of rows, it has those that matter, and fits
// one screen.
std::string holders_text(const HolderTree& tree, std::optional<size_t> rows = std::nullopt);

// The key tree, with the `limit` groups that retain the most.
void write_holders(JsonWriter& json, const HolderTree& tree, size_t limit);

}  // namespace heapscope::output
