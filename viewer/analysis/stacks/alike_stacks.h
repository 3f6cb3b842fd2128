#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "trace/model/catalog.h"

namespace heapscope::analysis {

// A compiler that unrolls a loop copies its calls, so stacks can differ in their addresses and in nothing that is
// shown.
class AlikeStacks {
 public:
  explicit AlikeStacks(const trace::Catalog& catalog) : catalog_(catalog) {}

  // Of the stacks that run through the same lines as this one, the first that was asked about.
  trace::StackId first_like(trace::StackId stack);

 private:
  trace::FrameId first_frame_like(trace::FrameId frame);

  const trace::Catalog& catalog_;
  absl::flat_hash_map<trace::StackId, trace::StackId> known_ = {{0, 0}};
  absl::flat_hash_map<std::pair<trace::StackId, trace::FrameId>, trace::StackId> stack_by_parts_;
  absl::flat_hash_map<std::vector<uint32_t>, trace::FrameId> frame_by_lines_;
};

}  // namespace heapscope::analysis
