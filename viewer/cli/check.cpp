#include "output/check.h"

#include "cli/snapshot_options.h"
#include "cli/suppression_options.h"
#include "cli/trace_options.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

using analysis::Measure;

constexpr std::pair<std::string_view, Measure> kMeasures[] = {{"leaks", Measure::kLeaks},
                                                              {"peak", Measure::kPeak},
                                                              {"allocations", Measure::kAllocations},
                                                              {"growth", Measure::kGrowth}};

analysis::Gate chosen_gate(const Arguments& arguments, const trace::Reader& reader) {
  analysis::Gate gate{.scope = {.processes = chosen_processes(arguments, reader)}};
  gate.pid = chosen_pid(arguments, reader.catalog());
  const auto rule = [&](Measure measure) -> analysis::Gate::Rule& { return gate.rules[static_cast<size_t>(measure)]; };
  rule(Measure::kPeak).limit = arguments.size("--max-peak");
  rule(Measure::kAllocations).limit = arguments.count("--max-allocations");
  rule(Measure::kGrowth).limit = arguments.size("--max-growth");
  for (const std::string& name : arguments.all("--ignore")) {
    if (rule(chosen(kMeasures, name)).limit) throw Error("--ignore {0} contradicts --max-{0}", name);
    rule(chosen(kMeasures, name)).ignored = true;
  }
  if (const auto share = arguments.percent("--tolerance")) {
    if (!arguments.has("--baseline")) throw Error("--tolerance needs a --baseline to compare with");
    gate.tolerance = {.share = *share, .bytes = 0, .allocations = 0};
  }
  if (gate.pid && arguments.has("--baseline"))
    throw Error("--pid cannot go with --baseline, whose processes had other ids");
  return gate;
}

int give_verdict(const Arguments& arguments, OutputFile* junit) {
  const trace::Reader reader = read_trace(arguments);
  analysis::Gate gate = chosen_gate(arguments, reader);
  std::optional<trace::Reader> baseline;
  if (arguments.has("--baseline")) baseline.emplace(read_trace(arguments, "--baseline"));
  if (arguments.has("--snapshot")) {
    gate.snapshots = chosen_snapshots(arguments, reader);
    if (baseline) gate.baseline_snapshots = chosen_snapshots(arguments, *baseline);
  }
  analysis::Suppressions suppressions = load_suppressions(arguments);

  const analysis::Calls calls(reader.catalog());
  const analysis::CheckOutcome outcome =
      analysis::check(reader, calls, baseline ? &*baseline : nullptr, gate, suppressions);
  const output::CheckReport report{reader, calls, outcome, suppressions, row_limit(arguments)};
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_check(json, report);
  } else {
    print(output::check_text(report));
  }
  if (junit) junit->write(output::check_junit(report));
  return outcome.passed() ? kSuccess : kFindings;
}

int run_check(const Arguments& arguments) {
  if (!arguments.has("--junit")) return give_verdict(arguments, nullptr);
  std::vector<std::string> inputs = arguments.all("--suppressions");
  inputs.insert(inputs.end(), {arguments.text("FILE"), arguments.text("--baseline")});
  OutputFile junit = open_output(arguments.text("--junit"), inputs);
  int status = kFailure;
  try {
    status = give_verdict(arguments, &junit);
  } catch (const Error& error) {
    junit.write(output::error_junit(arguments.text("FILE"), error.what()));
    junit.commit();
    throw;
  }
  junit.commit();
  return status;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Give a verdict for CI: status 1 on a leak, or on a figure above its limit or baseline",
          .example =
              "heapscope check test.heapscope --max-peak 512MiB --junit memory.xml\n"
              "heapscope check test.heapscope --baseline main.heapscope --tolerance 5%",
          .options = trace_options({
              {.name = "--max-peak", .value = "SIZE", .help = "Fail if more bytes were alive at once"},
              {.name = "--max-allocations", .value = "N", .help = "Fail if more blocks were allocated"},
              {.name = "--max-growth", .value = "SIZE", .help = "Fail if the heap grew by more between two marks"},
              {.name = "--baseline", .value = "OLD", .help = "Fail only on what is new or worse than in this trace"},
              {.name = "--tolerance", .value = "PERCENT", .help = "How much worse than the baseline is allowed (10%)"},
              {.name = "--ignore",
               .value = "WHAT",
               .help = "Leave out a check; may be repeated",
               .choices = names_of(kMeasures),
               .repeatable = true},
              {.name = "--snapshot",
               .value = "NAME",
               .help = "Judge leaks in this snapshot instead of at the end: its name, its number from 1, or last"},
              suppressions_option(),
              include_known_option(),
              {.name = "--junit", .value = "OUT", .help = "Also write the verdict as JUnit XML"},
          }),
          .run = run_check};
}

}  // namespace heapscope::cli
