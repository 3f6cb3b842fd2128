#include "analysis/policy/triage.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/graph/leak_groups.h"
#include "analysis/policy/known_findings.h"
#include "names/names.h"
#include "names/test_functions.h"
#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

uint64_t instances_of(const LostGroup& group) { return group.structures; }
uint64_t instances_of(const auto& group) { return group.count; }

// What the program declared to be a leak is one, whoever made it.
std::string_view reason_of(const Calls& /*calls*/, const OverdueGroup& /*group*/) { return ""; }
std::string_view reason_of(const Calls& calls, const LostGroup& group) {
  return known_reason(calls, group.stack, group.type);
}
std::string_view reason_of(const Calls& calls, const CycleGroup& group) {
  std::string_view reason;
  const auto is_known = [&](const CycleOrigin& origin) {
    return std::ranges::any_of(origin.sites, [&](const auto& site) {
      return !(reason = known_reason(calls, site.first, site.second)).empty();
    });
  };
  return std::ranges::all_of(group.origins, is_known) ? reason : "";
}

// The program can end these, whoever allocated them.
bool has_own_remedy(const CycleGroup& group) { return group.advice.front().remedy != Remedy::kNone; }
bool has_own_remedy(const OverdueGroup& /*group*/) { return true; }
bool has_own_remedy(const LostGroup& /*group*/) { return false; }

void find_allocator(const Calls& calls, trace::StackId stack, trace::ProcessId process, Provenance& provenance) {
  const Call& call = allocating_call(calls, stack);
  const std::string& path = calls.catalog().modules[call.module].path;
  if (call.module == 0 || names::owner_of_module(path) == CodeOwner::kProgram) return;
  const bool is_executable = path == calls.catalog().processes[process].program || path.find(".so") == path.npos;
  provenance.allocator = is_executable ? Allocator::kInstalledProgram : Allocator::kLibrary;
  if (!is_executable) provenance.library = call.module;
}

template <typename Group>
void sift_groups(const Calls& calls, bool includes_known, std::vector<Group>& groups, std::vector<KnownGroup>& known) {
  for (Group& group : groups) {
    Provenance& provenance = group.provenance;
    if (provenance.test.kind != Test::Kind::kNone) provenance.tests = {{provenance.test, instances_of(group)}};
    if (!has_own_remedy(group)) find_allocator(calls, group.stack, group.example.process, provenance);
    provenance.known = reason_of(calls, group);
    if (provenance.known.empty() || includes_known) continue;
    auto entry = std::ranges::find(known, provenance.known, &KnownGroup::reason);
    if (entry == known.end()) entry = known.insert(entry, {provenance.known});
    entry->count += instances_of(group);
    entry->held += group.held;
  }
  if (!includes_known) std::erase_if(groups, [](const Group& group) { return !group.provenance.known.empty(); });
}

// Stacks that agree in their innermost shown calls look alike, and seldom need two fixes. Nor do stacks that differ
// only in the test. The first call is always kept, or leaks in the bodies of two tests would be merged.
std::string site_of(const Calls& calls, trace::StackId stack, const Test& test) {
  constexpr size_t kComparedCalls = 4;
  const CodeOwner shown = calls.responsible(stack).origin;
  std::string site = fmt::format("{}", allocating_call(calls, stack).module);
  size_t compared = 0;
  for (const Call* call : calls.of_stack(stack)) {
    if (call->origin < shown) continue;
    const std::string& function = calls.catalog().text(call->location.function);
    if (compared > 0 && (names::is_test_runner(function) || names::is_body_of_test(function, test.name))) break;
    site += call->location.line != 0
                ? fmt::format(" {}:{}:{}", call->function, call->location.file, call->location.line)
                : fmt::format(" {}", call->frame);
    if (!call->is_wrapper && ++compared == kComparedCalls) break;
  }
  return site;
}

// Merges each group into the largest one that has the same fix.
template <typename Group>
void merge_groups(std::vector<Group>& groups, const auto& fix_of_group, const auto& variant_of, const auto& absorb) {
  Numbering<std::string> fixes;
  absl::flat_hash_set<std::pair<uint32_t, std::string>> variants;
  std::vector<Group> merged;
  for (Group& group : groups) {
    const auto [index, is_new] = fixes.insert(fix_of_group(group));
    const bool is_variant = variants.emplace(index, variant_of(group)).second;
    if (is_new) {
      merged.push_back(std::move(group));
      continue;
    }
    Provenance& provenance = merged[index].provenance;
    provenance.variants += is_variant;
    provenance.tests.insert(provenance.tests.end(), group.provenance.tests.begin(), group.provenance.tests.end());
    merged[index].held += group.held;
    absorb(merged[index], group);
  }
  for (Group& group : merged) sum_by_test(group.provenance.tests);
  std::ranges::stable_sort(merged, {}, [](const Group& group) {
    return std::tuple(!group.provenance.known.empty(), group.provenance.allocator, ~group.held.bytes);
  });
  groups = std::move(merged);
}

// The heads come first.
void merge_parts(const Calls& calls, std::vector<LostPart>& parts) {
  Numbering<std::tuple<trace::TypeId, uint64_t, const Call*>> kinds;
  std::vector<LostPart> merged;
  for (const LostPart& part : parts) {
    const auto [index, is_new] = kinds.insert({part.type, part.block_size, &calls.responsible(part.stack)});
    if (is_new) merged.push_back({part.stack, part.type, {}, part.block_size});
    merged[index].blocks += part.blocks;
  }
  std::stable_sort(merged.begin() + 1, merged.end(),
                   [](const LostPart& a, const LostPart& b) { return a.blocks.bytes > b.blocks.bytes; });
  parts = std::move(merged);
}

void merge_lost(const Calls& calls, std::vector<LostGroup>& lost) {
  merge_groups(
      lost,
      [&](const LostGroup& group) {
        return fmt::format("{} {} {}", group.type, group.parts.front().block_size,
                           site_of(calls, group.stack, group.provenance.test));
      },
      [](const LostGroup& group) { return std::to_string(group.stack); },
      [](LostGroup& into, const LostGroup& other) {
        into.structures += other.structures;
        into.parts.front().blocks += other.parts.front().blocks;
        into.parts.insert(into.parts.end(), other.parts.begin() + 1, other.parts.end());
      });
  for (LostGroup& group : lost) {
    if (group.provenance.variants > 1 || group.provenance.tests.size() > 1) merge_parts(calls, group.parts);
  }
}

}  // namespace

void sum_by_test(std::vector<TestShare>& tests) {
  std::map<Test, uint64_t> counts;
  for (const TestShare& share : tests) counts[share.test] += share.count;
  tests.clear();
  for (const auto& [test, count] : counts) tests.push_back({test, count});
  std::ranges::stable_sort(tests, std::greater(), &TestShare::count);
}

std::string fix_of(const CycleGroup& cycle) {
  if (!cycle.provenance.known.empty()) return std::string(cycle.provenance.known);
  // A call that releases an object is needed in each place, but a field is weakened once.
  const Link& link = cycle.culprit();
  if (cycle.advice.front().remedy != Remedy::kWeaken || link.is_offset || link.field.empty())
    return ring_shape(cycle.links, cycle.likely);
  return fmt::format("{} {} {}", cycle.likely, link.from, without_indexes(link.field));
}

void sift(const Calls& calls, Suppressions& suppressions, Leaks& leaks) {
  suppressions.apply(calls, leaks);
  sift_groups(calls, suppressions.includes_known, leaks.cycles, leaks.known);
  sift_groups(calls, suppressions.includes_known, leaks.lost, leaks.known);
  sift_groups(calls, suppressions.includes_known, leaks.overdue, leaks.known);
}

void merge_and_rank(const Calls& calls, Leaks& leaks) {
  const auto add_count = [](auto& into, const auto& other) { into.count += other.count; };
  merge_groups(
      leaks.cycles, fix_of, [](const CycleGroup& cycle) { return ring_shape(cycle.links, cycle.likely); }, add_count);
  merge_lost(calls, leaks.lost);
  merge_groups(
      leaks.overdue,
      [&](const OverdueGroup& group) {
        return fmt::format("{} {} {}", group.type, ring_shape(group.path, false),
                           site_of(calls, group.expectation, group.provenance.test));
      },
      [](const OverdueGroup& group) { return std::to_string(group.expectation); }, add_count);
}

std::vector<std::pair<Test, Leaks>> split_by_test(const Calls& calls, const Leaks& leaks) {
  std::map<Test, Leaks> tests;
  const auto leaks_of = [&](const auto& group) -> Leaks& {
    const Test& test = group.provenance.test;
    return tests[test.kind == Test::Kind::kOneOfSeveral ? Test() : test];
  };
  for (const CycleGroup& group : leaks.cycles) leaks_of(group).cycles.push_back(group);
  for (const LostGroup& group : leaks.lost) leaks_of(group).lost.push_back(group);
  for (const OverdueGroup& group : leaks.overdue) leaks_of(group).overdue.push_back(group);
  for (auto& [test, own] : tests) merge_and_rank(calls, own);
  return {std::make_move_iterator(tests.begin()), std::make_move_iterator(tests.end())};
}

}  // namespace heapscope::analysis
