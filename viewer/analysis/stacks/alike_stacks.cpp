#include "analysis/stacks/alike_stacks.h"

namespace heapscope::analysis {

trace::FrameId AlikeStacks::first_frame_like(trace::FrameId frame) {
  std::vector<uint32_t> lines = {catalog_.frames[frame].module};
  for (const trace::Location& location : catalog_.frames[frame].locations) {
    if (location.line == 0) return frame;
    lines.insert(lines.end(), {location.function, location.file, location.line});
  }
  return lines.size() == 1 ? frame : frame_by_lines_.try_emplace(std::move(lines), frame).first->second;
}

trace::StackId AlikeStacks::first_like(trace::StackId stack) {
  std::vector<trace::StackId> unknown;
  auto known = known_.find(stack);
  for (; known == known_.end(); known = known_.find(stack)) {
    unknown.push_back(std::exchange(stack, catalog_.stacks[stack].caller));
  }
  trace::StackId first = known->second;
  for (; !unknown.empty(); unknown.pop_back()) {
    const std::pair parts(first, first_frame_like(catalog_.stacks[unknown.back()].frame));
    first = known_[unknown.back()] = stack_by_parts_.try_emplace(parts, unknown.back()).first->second;
  }
  return first;
}

}  // namespace heapscope::analysis
