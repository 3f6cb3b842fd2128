#include "analysis/policy/check.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/policy/triage.h"
#include "analysis/replay/event_need.h"
#include "analysis/replay/generations.h"
#include "analysis/replay/totals.h"
#include "names/names.h"
#include "support/error.h"
#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

std::string cycle_key(const CycleGroup& cycle) {
  std::set<std::string> fields;  // sorted, because a ring may start anywhere
  for (const Link& link : cycle.links)
    fields.insert(names::short_type(link.from, SIZE_MAX) + " " + without_indexes(link.field));
  return names::without_line_numbers(fmt::format("cycle: {}", fmt::join(fields, ", ")));
}

std::string lost_key(const Calls& calls, const LostGroup& lost) {
  if (const uint64_t size = lost.parts.front().block_size) return fmt::format("lost: blocks of {} bytes", size);
  const std::string type = lost.type ? names::short_type(calls.catalog().types[lost.type].name, SIZE_MAX) + " " : "";
  return names::without_line_numbers(
      fmt::format("lost: {}from {}", type, calls.stable_name(calls.responsible(lost.stack).function)));
}

std::string overdue_key(const Calls& calls, const OverdueGroup& group) {
  const std::string type = group.type ? names::short_type(calls.catalog().types[group.type].name, SIZE_MAX) + " " : "";
  return names::without_line_numbers(
      fmt::format("not freed: {}from {}", type, calls.stable_name(calls.responsible(group.stack).function)));
}

using Findings = std::map<std::string, LeakFinding>;

LeakFinding finding_of(const Calls& /*calls*/, const CycleGroup& cycle) {
  return {cycle_key(cycle), cycle, cycle.stack};
}
LeakFinding finding_of(const Calls& calls, const LostGroup& lost) {
  return {lost_key(calls, lost), std::nullopt, lost.stack, lost.type, lost.parts.front().block_size};
}
LeakFinding finding_of(const Calls& calls, const OverdueGroup& group) {
  return {.key = overdue_key(calls, group), .stack = group.stack, .type = group.type, .overdue = group};
}

void for_each_list(auto& leaks, const auto& visit) {
  visit(leaks.cycles);
  visit(leaks.lost);
  visit(leaks.overdue);
}

void add_tests(Provenance& into, const Provenance& other) {
  into.tests.insert(into.tests.end(), other.tests.begin(), other.tests.end());
}

Findings findings_of(const Calls& calls, const Leaks& leaks) {
  Findings findings;
  for_each_list(leaks, [&](const auto& groups) {
    for (const auto& group : groups) {
      const LeakFinding finding = finding_of(calls, group);
      const auto [entry, is_new] = findings.try_emplace(finding.key, finding);
      entry->second.held += group.held;
      if (is_new) entry->second.provenance = group.provenance;
      if (!is_new) add_tests(entry->second.provenance, group.provenance);
    }
  });
  return findings;
}

// Each kind of ring was compared with the baseline on its own, since the advice may differ from run to run.
std::vector<LeakFinding> merged_and_ranked(const Findings& findings) {
  std::vector<LeakFinding> sorted, merged;
  for (const auto& [key, finding] : findings) sorted.push_back(finding);
  const auto rank = [](const LeakFinding& finding) {
    return std::tuple(!finding.fails, !finding.provenance.known.empty(), finding.provenance.allocator,
                      ~finding.held.bytes);
  };
  std::ranges::stable_sort(sorted, {}, rank);
  Numbering<std::pair<bool, std::string>> fixes;
  for (LeakFinding& finding : sorted) {
    const auto [index, is_new] = fixes.insert({finding.fails, finding.cycle ? fix_of(*finding.cycle) : finding.key});
    if (is_new) {
      merged.push_back(std::move(finding));
      continue;
    }
    LeakFinding& into = merged[index];
    into.held += finding.held;
    if (finding.baseline) (into.baseline ? *into.baseline : into.baseline.emplace()) += *finding.baseline;
    into.provenance.variants++;
    add_tests(into.provenance, finding.provenance);
  }
  for (LeakFinding& finding : merged) sum_by_test(finding.provenance.tests);
  std::ranges::stable_sort(merged, {}, rank);
  return merged;
}

[[noreturn]] void refuse_verdict(const trace::Reader& reader, const std::vector<CoverageGap>& gaps) {
  const std::string advice = gap_advice(reader, gaps.front());
  throw Error("{} supports no verdict: {}{}{}", reader.path(), gaps_phrase(reader, gaps), advice.empty() ? "" : "; ",
              advice);
}

// The snapshot to judge each process by: the one that the user accepts, or else its last.
std::map<trace::ProcessId, size_t> snapshots_to_judge(const trace::Reader& reader, std::optional<int> pid,
                                                      const std::vector<size_t>& accepted) {
  if (reader.catalog().settings.sample_bytes != 0 && reader.snapshots().empty()) {
    throw Error(
        "{} holds only a sample of the blocks, which shows no leaks; record without --sample, or add --ignore leaks",
        reader.path());
  }
  if (const std::string reason = why_no_verdict(reader, pid); !reason.empty())
    throw Error("{}: {}", reader.path(), reason);
  std::map<trace::ProcessId, size_t> chosen;
  const auto offer = [&](size_t index) {
    const trace::ProcessId id = reader.snapshots()[index].process;
    const trace::Process& process = reader.catalog().processes[id];
    if (pid.value_or(process.pid) == process.pid && process.untraced_reason.empty()) chosen.try_emplace(id, index);
  };
  std::ranges::for_each(accepted, offer);
  for (size_t index = reader.snapshots().size(); index-- > 0;) offer(index);
  return chosen;
}

TraceLeaks unsuppressed_leaks(const trace::Reader& reader, const Calls& calls,
                              const std::map<trace::ProcessId, size_t>& snapshots, Suppressions& suppressions,
                              TestFinder* tests) {
  std::vector<size_t> indexes;
  indexes.reserve(snapshots.size());
  for (const auto& [process, index] : snapshots) indexes.push_back(index);
  TraceLeaks leaks = find_leaks_in(reader, std::move(indexes), nullptr, tests);
  sift(calls, suppressions, leaks);
  return leaks;
}

void require_coverage(const trace::Reader& reader, const Gate& gate) {
  std::set<trace::ProcessId> excused;
  for (const size_t index : gate.snapshots) excused.insert(reader.snapshots()[index].process);
  std::vector<CoverageGap> gaps = find_gaps(reader, gate.pid);
  std::erase_if(gaps, [&](const CoverageGap& gap) {
    return gap.kind != CoverageGap::Kind::kNotTraced && excused.contains(gap.process);
  });
  if (!gaps.empty()) refuse_verdict(reader, gaps);
}

bool exceeds(uint64_t value, uint64_t baseline, double share, uint64_t slack) {
  return value > baseline && value - baseline > slack &&
         static_cast<double>(value - baseline) > share * static_cast<double>(baseline);
}

void check_leaks(const trace::Reader& reader, const Calls& calls, const trace::Reader* baseline, const Gate& gate,
                 Suppressions& suppressions, CheckOutcome& outcome) {
  Result result{.measure = Measure::kLeaks};
  const std::map<trace::ProcessId, size_t> snapshots = snapshots_to_judge(reader, gate.pid, gate.snapshots);
  require_coverage(reader, gate);
  Findings known;
  if (baseline) {
    const Calls baseline_calls(baseline->catalog());
    Suppressions for_baseline(suppressions.entries());
    for_baseline.includes_known = suppressions.includes_known;
    // What the baseline does not cover excuses nothing, so it can only make the verdict stricter.
    const TraceLeaks leaks =
        unsuppressed_leaks(*baseline, baseline_calls,
                           snapshots_to_judge(*baseline, std::nullopt, gate.baseline_snapshots), for_baseline, nullptr);
    known = findings_of(baseline_calls, leaks);
    result.baseline = leaks.leaked().bytes;
  }
  TestFinder tests(reader);
  TraceLeaks leaks = unsuppressed_leaks(reader, calls, snapshots, suppressions, &tests);
  result.value = leaks.leaked().bytes;
  for (const size_t index : gate.snapshots) {
    const auto judged = snapshots.find(reader.snapshots()[index].process);
    if (judged != snapshots.end() && judged->second == index) outcome.accepted.push_back(index);
  }
  Findings findings = findings_of(calls, leaks);
  for (auto& [key, finding] : findings) {
    if (const auto old = known.find(key); old != known.end()) {
      finding.baseline = old->second.held;
      finding.fails = exceeds(finding.held.bytes, finding.baseline->bytes, gate.tolerance.share, 0) ||
                      exceeds(finding.held.count, finding.baseline->count, gate.tolerance.share, 0);
    }
    result.fails |= finding.fails;
  }
  for_each_list(leaks, [&](auto& groups) {
    std::erase_if(groups, [&](const auto& group) { return !findings.at(finding_of(calls, group).key).fails; });
  });
  outcome.failures_by_test = split_by_test(calls, leaks);
  outcome.leaks = merged_and_ranked(findings);
  outcome.known = leaks.known;
  result.is_worse = baseline && result.fails;
  outcome.results.push_back(result);
}

// These measures need no snapshot, so a process that was killed has them too.
void require_all_events(const trace::Reader& reader, const Scope& scope) {
  const trace::Table<trace::Process>& processes = reader.catalog().processes;
  bool is_any_traced = false, is_any_running = false;
  for (trace::ProcessId id = 0; id < processes.size(); ++id) {
    if (!scope.has(id) || !processes[id].untraced_reason.empty()) continue;
    is_any_traced = true;
    is_any_running |= processes[id].ending == trace::Ending::kRunning;
  }
  if (!reader.incomplete_reason().empty() && (!reader.is_live() || is_any_running)) {
    throw Error("{} is incomplete, so it supports no verdict: {}", reader.path(), reader.incomplete_reason());
  }
  std::vector<CoverageGap> gaps = find_gaps(reader);
  std::erase_if(gaps, [&](const CoverageGap& gap) {
    return gap.kind != CoverageGap::Kind::kNotTraced || !scope.has(gap.process);
  });
  if (!gaps.empty()) refuse_verdict(reader, gaps);
  if (!is_any_traced) throw Error("{} supports no verdict: none of the chosen programs was traced", reader.path());
}

// Before the first mark the program warms up, and after the last it shuts down.
std::optional<Result> largest_growth(const trace::Reader& reader, const Scope& scope) {
  if (reader.catalog().marks.size() + reader.snapshots().size() < 2) return std::nullopt;
  const std::vector<Generation> all = generations(reader, scope, 0);
  if (all.size() < 3) return std::nullopt;
  const Generation& largest = *std::max_element(
      all.begin() + 1, all.end() - 1,
      [](const Generation& a, const Generation& b) { return a.total.net_bytes() < b.total.net_bytes(); });
  return Result{.measure = Measure::kGrowth,
                .value = static_cast<uint64_t>(std::max<int64_t>(largest.total.net_bytes(), 0)),
                .generation = largest.name};
}

std::optional<Result> take_measure(const trace::Reader& reader, const Scope& scope, Measure measure) {
  require_all_events(reader, scope);
  if (measure == Measure::kGrowth) return largest_growth(reader, scope);
  require_events(reader, measure == Measure::kPeak ? "the peak" : "the number of allocations");
  const RangeTotals all = totals(reader, scope);
  return Result{.measure = measure, .value = measure == Measure::kPeak ? all.peak_bytes : all.allocated.count};
}

}  // namespace

bool CheckOutcome::passed() const {
  return std::none_of(results.begin(), results.end(), [](const Result& result) { return result.fails; });
}

CheckOutcome check(const trace::Reader& reader, const Calls& calls, const trace::Reader* baseline, const Gate& gate,
                   Suppressions& suppressions) {
  CheckOutcome outcome;
  if (!gate.rules[0].ignored) check_leaks(reader, calls, baseline, gate, suppressions, outcome);
  for (const Measure measure : {Measure::kPeak, Measure::kAllocations, Measure::kGrowth}) {
    const Gate::Rule& rule = gate.rules[static_cast<size_t>(measure)];
    if (rule.ignored || (!rule.limit && !baseline)) continue;
    // A baseline without limits asks for every measure that both traces have.
    const bool lacks_events =
        reader.catalog().settings.has_no_events || (baseline && baseline->catalog().settings.has_no_events);
    if (!rule.limit && lacks_events && measure != Measure::kGrowth) continue;
    std::optional<Result> result = take_measure(reader, gate.scope, measure);
    if (!result && rule.limit) {
      throw Error("growth is measured between marks, and {} has fewer than two; see 'heapscope mark --help'",
                  reader.path());
    }
    const std::optional<Result> old =
        result && baseline ? take_measure(*baseline, {.processes = baseline->chosen_processes()}, measure)
                           : std::nullopt;
    if (!old && !rule.limit) continue;
    if (old) {
      const Tolerance& tolerance = gate.tolerance;
      result->baseline = old->value;
      result->is_worse = exceeds(result->value, old->value, tolerance.share,
                                 measure == Measure::kAllocations ? tolerance.allocations : tolerance.bytes);
    }
    result->limit = rule.limit;
    const bool newly_over = rule.limit && result->value > *rule.limit && !(old && old->value > *rule.limit);
    result->fails = result->is_worse || newly_over;
    outcome.results.push_back(*result);
  }
  if (outcome.results.empty()) throw Error("nothing is left to check; give a limit, such as --max-peak, or --baseline");
  return outcome;
}

}  // namespace heapscope::analysis
