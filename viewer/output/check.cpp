#include "output/check.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "output/finding_details.h"
#include "output/findings.h"
#include "output/links.h"
#include "output/provenance.h"
#include "output/suppressions.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::LeakFinding;
using analysis::Measure;
using analysis::Result;

const char* measure_name(Measure measure) {
  constexpr const char* kNames[] = {"leaks", "peak", "allocations", "growth"};
  return kNames[static_cast<size_t>(measure)];
}

std::string result_phrase(const CheckReport& report, const Result& result) {
  const auto format = result.measure == Measure::kAllocations ? format_count : format_size;
  // Rounded figures may look equal, so the excess is spelled out.
  const auto against = [&](uint64_t other) { return format(result.value - other); };
  std::string text = format(result.value);
  if (result.measure == Measure::kLeaks) {
    const std::vector<LeakFinding>& leaks = report.outcome.leaks;
    const size_t failing =
        std::count_if(leaks.begin(), leaks.end(), [](const LeakFinding& leak) { return leak.fails; });
    if (leaks.empty()) return "none";
    text += " in " + counted(leaks.size(), "finding");
    return result.baseline ? fmt::format("{}; {} new or worse", text, failing ? format_count(failing) : "none") : text;
  }
  if (result.measure == Measure::kGrowth) text += fmt::format(" in generation '{}'", printable(result.generation));
  if (result.limit && result.value <= *result.limit) text += ", within the limit of " + format(*result.limit);
  if (result.limit && result.value > *result.limit) {
    text += fmt::format(", {} over the limit of {}", against(*result.limit), format(*result.limit));
  }
  if (result.is_worse)
    text += fmt::format(", {} more than the baseline's {}", against(*result.baseline), format(*result.baseline));
  if (result.baseline && !result.is_worse) text += "; the baseline had " + format(*result.baseline);
  return text;
}

std::string failing_leaks_text(const CheckReport& report, size_t limit) {
  std::string text;
  size_t failing = 0;
  for (const LeakFinding& leak : report.outcome.leaks) {
    if (!leak.fails || ++failing > limit) continue;
    const std::string was = leak.baseline ? fmt::format(" (was {})", amount_text(*leak.baseline)) : "";
    text += fmt::format(
        "      {}{}, {}\n", amount_text(leak.held), was,
        leak.overdue ? overdue_phrase(report.reader.catalog(), *leak.overdue)
        : leak.cycle ? cycle_phrase(report.reader.catalog(), *leak.cycle)
                     : lost_phrase(report.calls, leak.stack, leak.type, leak.block_size, leak.provenance.library));
    text += tests_text(leak.provenance, 8, SIZE_MAX);
  }
  return failing > limit ? text + "      " + more_rows(failing - limit) + "\n" : text;
}

std::string next_step(const CheckReport& report, Measure measure) {
  switch (measure) {
    case Measure::kLeaks:
      return command_line("leaks", report.reader);
    case Measure::kPeak:
      return command_line("allocations", report.reader, "--at peak");
    case Measure::kAllocations:
      return command_line("allocations", report.reader, "--sort count");
    case Measure::kGrowth:
      return command_line("growth", report.reader);
  }
  return "";
}

std::string failure_details(const CheckReport& report, const Result& result, size_t limit) {
  return (result.measure == Measure::kLeaks ? failing_leaks_text(report, limit) : "") +
         "      See: " + next_step(report, result.measure) + "\n";
}

// `text` is printable but for its line ends, which is all that XML allows.
std::string xml_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string junit_case(const std::string& trace_path, std::string_view name, const std::string& body) {
  return fmt::format("    <testcase classname=\"heapscope.{}\" name=\"{}\" time=\"0\">{}</testcase>\n",
                     xml_text(printable(base_name(trace_path))), xml_text(printable(name)), body);
}

std::string junit_failure(const std::string& message, const std::string& text) {
  return fmt::format("<failure message=\"{}\">{}</failure>", xml_text(message), xml_text(text));
}

// The stacks are deep, because the reader of a CI log cannot ask for more.
std::string whole_findings_text(const analysis::Calls& calls, const analysis::Leaks& leaks) {
  constexpr size_t kMostOfEachKind = 100, kStackDepth = 16;
  std::string text;
  const auto add = [&](const auto& groups) {
    for (const auto& group : first_rows(groups, kMostOfEachKind))
      text += finding_text(calls, group, {kStackDepth}) + '\n';
    if (groups.size() > kMostOfEachKind) text += more_rows(groups.size() - kMostOfEachKind) + '\n';
  };
  add(leaks.overdue);
  add(leaks.cycles);
  add(leaks.lost);
  return text;
}

std::string junit_document(const std::string& cases, size_t tests, size_t failures, size_t errors) {
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"0\">\n{1}  "
      "</testsuite>\n</testsuites>\n",
      fmt::format(R"(name="heapscope" tests="{}" failures="{}" errors="{}" time="0")", tests, failures, errors), cases);
}

}  // namespace

std::string check_text(const CheckReport& report) {
  std::string text;
  for (const Result& result : report.outcome.results) {
    text += fmt::format("{}  {}: {}\n", result.fails ? "FAIL" : "pass", measure_name(result.measure),
                        result_phrase(report, result));
    if (result.fails) text += failure_details(report, result, report.limit);
  }
  const std::vector<size_t>& accepted = report.outcome.accepted;
  std::vector<std::string> names;
  for (const size_t index : first_rows(accepted, report.limit)) names.push_back(snapshot_text(report.reader, index));
  if (accepted.size() > report.limit) names.push_back(more_rows(accepted.size() - report.limit));
  if (!names.empty()) text += fmt::format("Leaks were judged as they stood {}\n", fmt::join(names, ", "));
  return text + known_text(report.outcome.known) + suppressions_text(report.suppressions) +
         estimate_notice(report.reader);
}

void write_check(JsonWriter& json, const CheckReport& report) {
  const auto write_optional = [&](const char* key, std::optional<uint64_t> value) {
    value ? json.field(key, *value) : json.key(key).null();
  };
  write_trace_facts(json.begin_object(), report.reader);
  json.field("passed", report.outcome.passed()).key("checks").begin_array();
  for (const Result& result : report.outcome.results) {
    json.begin_object()
        .field("name", measure_name(result.measure))
        .field("passed", !result.fails)
        .field("value", result.value);
    write_optional("limit", result.limit);
    write_optional("baseline", result.baseline);
    json.field("message", result_phrase(report, result)).end_object();
  }
  json.end_array().key("leaks").begin_array();
  ResultWriter out(json, report.reader.catalog());
  for (const LeakFinding& leak : first_rows(report.outcome.leaks, report.limit)) {
    json.begin_object()
        .field("key", leak.key)
        .field("passed", !leak.fails)
        .field("count", leak.held.count)
        .field("bytes", leak.held.bytes);
    write_optional("baseline_bytes", leak.baseline ? std::optional(leak.baseline->bytes) : std::nullopt);
    out.stack(leak.stack);
    write_provenance_keys(out, leak.provenance);
    json.end_object();
  }
  write_known(json.end_array(), report.outcome.known);
  json.key("unjudged").begin_array();  // with any, there is no verdict
  write_suppressions(json.end_array(), report.suppressions);
  json.end_object().finish();
}

std::string check_junit(const CheckReport& report) {
  constexpr size_t kMostLeaks = 1000;
  std::string cases, cases_of_tests, outside_tests;
  size_t failed_measures = 0, failed_tests = 0;
  for (const auto& [test, leaks] : report.outcome.failures_by_test) {
    const std::string findings = whole_findings_text(report.calls, leaks);
    if (test.kind == analysis::Test::Kind::kNone) {
      outside_tests = '\n' + findings;
      continue;
    }
    ++failed_tests;
    cases_of_tests +=
        junit_case(report.reader.path(), test.name, junit_failure("leaked " + leaks_phrase(leaks), findings));
  }
  for (const Result& result : report.outcome.results) {
    const std::string message = result_phrase(report, result);
    const std::string details =
        failure_details(report, result, kMostLeaks) + (result.measure == Measure::kLeaks ? outside_tests : "");
    failed_measures += result.fails;
    cases += junit_case(
        report.reader.path(), measure_name(result.measure),
        result.fails ? junit_failure(message, details) : fmt::format("<system-out>{}</system-out>", xml_text(message)));
  }
  return junit_document(cases + cases_of_tests, report.outcome.results.size() + failed_tests,
                        failed_measures + failed_tests, 0);
}

std::string error_junit(const std::string& trace_path, const std::string& message) {
  return junit_document(
      junit_case(trace_path, "verdict", fmt::format("<error message=\"{}\"/>", xml_text(printable(message)))), 1, 0, 1);
}

}  // namespace heapscope::output
