#include "analysis/stacks/wrappers.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace heapscope::analysis {
namespace {

using names::AllocatorHint;

// Who calls the functions that have a hint, and which of them do other work too.
class HintedCalls {
 public:
  HintedCalls(const Calls& calls, const std::vector<AllocatorHint>& hints) : hints_(hints) {
    const trace::Catalog& catalog = calls.catalog();
    std::vector<uint8_t> has_hint(catalog.frames.size());
    for (trace::FrameId frame = 0; frame < catalog.frames.size(); ++frame) {
      const std::span<const Call> inlined = calls.of_frame(frame);
      has_hint[frame] = std::ranges::any_of(inlined, [&](const Call& call) { return is_hinted(call.function); });
      for (size_t at = 1; at < inlined.size(); ++at) add(inlined[at], inlined[at - 1]);
    }
    for (const trace::StackNode& stack : catalog.stacks) {
      const trace::FrameId caller = catalog.stacks[stack.caller].frame;
      if (stack.caller != 0 && (has_hint[stack.frame] || has_hint[caller]))
        add(calls.of_frame(caller).front(), calls.of_frame(stack.frame).back());
    }
  }

  bool does_other_work(FunctionId function) const { return workers_.contains(function); }

  // Whether so many functions without a hint call it, directly or through others that have one.
  bool serves(FunctionId function, size_t callers) const {
    absl::flat_hash_set<FunctionId> seen{function};
    for (std::vector<FunctionId> waiting{function}; !waiting.empty();) {
      const auto found = callers_.find(waiting.back());
      waiting.pop_back();
      if (found == callers_.end()) continue;
      for (const FunctionId caller : found->second) {
        if (!seen.insert(caller).second) continue;
        if (is_hinted(caller)) {
          waiting.push_back(caller);
        } else if (--callers == 0) {
          return true;
        }
      }
    }
    return false;
  }

 private:
  bool is_hinted(FunctionId function) const { return hints_[function] != AllocatorHint::kNone; }

  void add(const Call& caller, const Call& callee) {
    if (is_hinted(callee.function)) {
      callers_[callee.function].insert(caller.function);
    } else if (is_hinted(caller.function) && callee.origin != CodeOwner::kRuntime && callee.location.function != 0) {
      workers_.insert(caller.function);
    }
  }

  const std::vector<AllocatorHint>& hints_;
  absl::flat_hash_map<FunctionId, absl::flat_hash_set<FunctionId>> callers_;
  absl::flat_hash_set<FunctionId> workers_;
};

}  // namespace

std::vector<bool> find_wrappers(const Calls& calls, const std::vector<AllocatorHint>& hints) {
  // The verb alone is as often a constructor's, such as node_alloc, which has few callers.
  constexpr size_t kCallersOfMention = 2, kCallersOfVerb = 8;
  const HintedCalls hinted(calls, hints);
  std::vector<bool> is_wrapper(hints.size());
  for (FunctionId function = 0; function < hints.size(); ++function) {
    const AllocatorHint hint = hints[function];
    is_wrapper[function] =
        hint == AllocatorHint::kConclusive ||
        (hint == AllocatorHint::kMention && hinted.serves(function, kCallersOfMention)) ||
        (hint == AllocatorHint::kVerb && !hinted.does_other_work(function) && hinted.serves(function, kCallersOfVerb));
  }
  return is_wrapper;
}

}  // namespace heapscope::analysis
