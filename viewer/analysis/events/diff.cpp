#include "analysis/events/diff.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/events/allocations.h"
#include "analysis/replay/totals.h"
#include "names/names.h"
#include "support/error.h"
#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

void add_figures(Figures& to, const Figures& more) {
  to.allocated += more.allocated;
  to.at_peak += more.at_peak;
  to.persistent += more.persistent;
}

uint64_t distance_between(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

std::vector<Comparison> changed_rows(const absl::flat_hash_map<std::string, Comparison>& rows) {
  std::vector<Comparison> changed;
  for (const auto& [name, row] : rows) {
    if (row.before != row.after) changed.push_back({name, row.before, row.after});
  }
  const auto change = [](const Comparison& row) {
    return std::tuple(distance_between(row.before.at_peak.bytes, row.after.at_peak.bytes),
                      distance_between(row.before.allocated.bytes, row.after.allocated.bytes),
                      distance_between(row.before.persistent.bytes, row.after.persistent.bytes));
  };
  std::sort(changed.begin(), changed.end(), [&](const Comparison& a, const Comparison& b) {
    return change(a) != change(b) ? change(a) > change(b) : a.name < b.name;
  });
  return changed;
}

class DiffBuilder {
 public:
  explicit DiffBuilder(DiffTree tree) : groupings_{GroupBy::kType, GroupBy::kFunction} {
    if (tree == DiffTree::kWithout) return;
    groupings_.push_back(GroupBy::kStack);
    nodes_.add({UINT32_MAX, 0});
    diff_.tree.push_back({.name = names_.add("all")});
  }

  void add_run(const trace::Reader& reader, bool is_after) {
    const Calls calls(reader.catalog());
    const auto side = [&](auto& pair) -> Figures& { return is_after ? pair.after : pair.before; };
    const Scope scope{.processes = reader.chosen_processes()};
    const auto whole = group_allocations(reader, calls, scope, groupings_);
    const auto to_peak =
        group_allocations(reader, calls, {.processes = scope.processes, .to = totals(reader, scope).peak}, groupings_);
    // Groups come in the order of their first allocation, so those up to the peak are a prefix of the whole.
    const auto for_each_group = [&](size_t grouping, const auto& visit) {
      for (size_t index = 0; index < whole[grouping].size(); ++index) {
        const Group& group = whole[grouping][index];
        const Amount at_peak = index < to_peak[grouping].size() ? to_peak[grouping][index].live : Amount{};
        visit(group.key, Figures{group.allocated, at_peak, group.persistent});
      }
    };
    for_each_group(0, [&](uint64_t type, const Figures& figures) {
      add_figures(side(diff_.total), figures);
      add_figures(side(types_[names::without_line_numbers(group_name(calls, GroupBy::kType, type))]), figures);
    });
    for_each_group(1, [&](uint64_t function, const Figures& figures) {
      add_figures(side(functions_[calls.stable_name(function)]), figures);
    });
    if (diff_.tree.empty()) return;
    const std::vector<uint32_t> node_of_stack = add_stacks(calls);
    for_each_group(2, [&](uint64_t stack, const Figures& figures) {
      add_figures(side(diff_.tree[node_of_stack[stack]]), figures);
    });
  }

  void add_last_snapshot(const trace::Reader& reader, bool is_after) {
    if (reader.snapshots().empty()) throw Error("{} has no snapshot to compare", reader.path());
    const Calls calls(reader.catalog());
    const trace::Snapshot snapshot = reader.load_snapshot(reader.snapshots().size() - 1);
    std::vector<Amount> by_type(reader.catalog().types.size());
    for (const trace::Block& block : snapshot.blocks) by_type[block.type] += {1, block.size + block.slack};
    for (trace::TypeId type = 0; type < by_type.size(); ++type) {
      Comparison& row = types_[names::without_line_numbers(group_name(calls, GroupBy::kType, type))];
      for (Comparison* sum : {&diff_.total, &row}) (is_after ? sum->after : sum->before).persistent += by_type[type];
    }
    diff_.is_of_snapshots = true;
  }

  Diff finish() {
    for (size_t index = diff_.tree.size(); index-- > 1;) {
      const DiffNode& node = diff_.tree[index];
      add_figures(diff_.tree[node.parent].before, node.before);
      add_figures(diff_.tree[node.parent].after, node.after);
    }
    diff_.types = changed_rows(types_);
    diff_.functions = changed_rows(functions_);
    diff_.names = names_.keys();
    return std::move(diff_);
  }

 private:
  std::vector<uint32_t> add_stacks(const Calls& calls) {
    std::vector<uint32_t> names(calls.function_count());
    for (FunctionId function = 0; function < names.size(); ++function)
      names[function] = names_.add(calls.stable_name(function));
    const std::vector<trace::StackNode>& stacks = calls.catalog().stacks;
    std::vector<uint32_t> node_of_stack(stacks.size());
    for (trace::StackId stack = 1; stack < stacks.size(); ++stack) {
      uint32_t node = node_of_stack[stacks[stack].caller];
      const std::span<const Call> frame = calls.of_frame(stacks[stack].frame);
      for (auto call = frame.rbegin(); call != frame.rend(); ++call) {
        const auto [child, is_new] = nodes_.insert({node, names[call->function]});
        if (is_new) diff_.tree.push_back({.parent = node, .name = names[call->function]});
        node = child;
      }
      node_of_stack[stack] = node;
    }
    return node_of_stack;
  }

  Diff diff_;
  std::vector<GroupBy> groupings_;
  absl::flat_hash_map<std::string, Comparison> types_, functions_;
  Numbering<std::string> names_;
  Numbering<std::pair<uint32_t, uint32_t>> nodes_;  // parent and name
};

}  // namespace

Diff diff(const trace::Reader& before, const trace::Reader& after, DiffTree tree) {
  DiffBuilder builder(tree);
  const bool has_events = !before.catalog().settings.has_no_events && !after.catalog().settings.has_no_events;
  const auto add = has_events ? &DiffBuilder::add_run : &DiffBuilder::add_last_snapshot;
  (builder.*add)(before, false);
  (builder.*add)(after, true);
  return builder.finish();
}

}  // namespace heapscope::analysis
