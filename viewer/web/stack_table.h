#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "analysis/stacks/calls.h"
#include "output/writers/json_writer.h"
#include "support/numbering.h"

namespace heapscope::web {

// The stacks that one answer mentions, as a tree of calls. The page knows a stack by its innermost node.
class StackTable {
 public:
  explicit StackTable(const analysis::Calls& calls) : calls_(calls) { nodes_.add({kNone, 0}); }

  uint32_t add(trace::StackId stack);
  // `stack`, then a stand-in for the calls that were merged, then `responsible` unless `stack` has it.
  uint32_t add_merged(trace::StackId stack, const analysis::Call* responsible);

  uint32_t location_of(const analysis::Call& call) { return locations_.add(&call); }

  void write(output::JsonWriter& json) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  // A text stands in for calls that are not shown.
  using Location = std::variant<const analysis::Call*, std::string_view>;

  uint32_t node(uint32_t caller, Location location) { return nodes_.add({caller, locations_.add(location)}); }

  const analysis::Calls& calls_;
  Numbering<Location> locations_;
  Numbering<std::pair<uint32_t, uint32_t>> nodes_;       // caller and location; the first is the root
  absl::flat_hash_map<uint32_t, uint32_t> responsible_;  // a location for each node that was handed out
  absl::flat_hash_map<trace::StackId, uint32_t> node_of_stack_;
};

}  // namespace heapscope::web
