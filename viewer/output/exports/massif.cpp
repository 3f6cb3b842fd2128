#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/replay/live_curve.h"
#include "output/exports/profiles.h"
#include "output/processes.h"
#include "output/stacks.h"

namespace heapscope::output {
namespace {

// The format takes the rest of a line after # for a comment.
std::string massif_text(const std::string& text) { return absl::StrReplaceAll(text, {{"#", "♯"}}); }

// Bytes that are being attributed outward along a stack. `call` counts the inlined calls of its frame that were passed
// already.
struct MassifShare {
  trace::StackId stack = 0;
  size_t call = 0;
  uint64_t bytes = 0;
};

struct MassifNode {
  std::string label;
  size_t depth = 0;
  uint64_t bytes = 0;
  std::vector<MassifShare> shares;
};

// The callers of a node, largest first. The small ones are merged into one.
std::vector<MassifNode> massif_callers(const analysis::Calls& calls, const MassifNode& node, uint64_t total) {
  constexpr size_t kDeepest = 60;
  if (node.depth == kDeepest) return {};
  const trace::Catalog& catalog = calls.catalog();
  std::map<const analysis::Call*, MassifNode> by_call;
  for (const MassifShare& share : node.shares) {
    if (share.stack == 0) continue;
    const std::span<const analysis::Call> frame = calls.of_frame(catalog.stacks[share.stack].frame);
    MassifNode& caller = by_call[&frame[share.call]];
    caller.bytes += share.bytes;
    const bool leaves_frame = share.call + 1 == frame.size();
    caller.shares.push_back({leaves_frame ? catalog.stacks[share.stack].caller : share.stack,
                             leaves_frame ? 0 : share.call + 1, share.bytes});
  }
  std::vector<MassifNode> callers;
  uint64_t small_bytes = 0, small_places = 0;
  for (auto& [call, caller] : by_call) {
    if (caller.bytes < total / 100) {
      small_bytes += caller.bytes;
      ++small_places;
      continue;
    }
    caller.label = fmt::format("0x{:X}: {}", catalog.frames[call->frame].offset, massif_text(site_text(calls, *call)));
    caller.depth = node.depth + 1;
    callers.push_back(std::move(caller));
  }
  std::stable_sort(callers.begin(), callers.end(),
                   [](const MassifNode& a, const MassifNode& b) { return a.bytes > b.bytes; });
  if (small_places > 0) {
    callers.push_back(
        {fmt::format("in {} places, all below massif's threshold (1.00%)", small_places), node.depth + 1, small_bytes});
  }
  return callers;
}

void write_massif_tree(OutputFile& file, const AllocationReport& report) {
  const uint64_t total = report.answer.total.persistent.bytes;
  std::vector<MassifNode> pending{{"(heap allocation functions) malloc/new/new[], --alloc-fns, etc.", 0, total}};
  for (const analysis::Group& group : report.answer.groups)
    pending[0].shares.push_back({group.stack, 0, group.persistent.bytes});
  while (!pending.empty()) {
    const MassifNode node = std::move(pending.back());
    pending.pop_back();
    std::vector<MassifNode> callers = massif_callers(report.calls, node, total);
    file.write(fmt::format("{:{}}n{}: {} {}\n", "", node.depth, callers.size(), node.bytes, node.label));
    std::move(callers.rbegin(), callers.rend(), std::back_inserter(pending));
  }
}

}  // namespace

void write_massif(OutputFile& file, const AllocationReport& report) {
  const trace::Catalog& catalog = report.reader.catalog();
  file.write(fmt::format("desc: heapscope{}\ncmd: {}\ntime_unit: ms\n",
                         catalog.settings.sample_bytes ? ", estimates from a sampled trace" : "",
                         massif_text(process_command(catalog.processes[0]))));
  constexpr size_t kSlices = 100;
  const std::vector<analysis::TimeSlice> slices = analysis::timeline(report.reader, report.query.scope, kSlices);
  const auto peak = std::max_element(slices.begin(), slices.end(),
                                     [](const auto& a, const auto& b) { return a.peak_bytes < b.peak_bytes; });
  for (auto slice = slices.begin(); slice != slices.end(); ++slice) {
    file.write(fmt::format(
        "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_"
        "tree={}\n",
        slice - slices.begin(), slice->end / 1'000'000, slice->peak_bytes, slice == peak ? "peak" : "empty"));
    if (slice == peak) write_massif_tree(file, report);
  }
}

}  // namespace heapscope::output
