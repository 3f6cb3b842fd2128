#include <algorithm>

#include "analysis/graph/retention.h"
#include "analysis/replay/event_need.h"
#include "cli/range_options.h"
#include "cli/snapshot_options.h"
#include "cli/trace_options.h"
#include "output/exports/graphs.h"
#include "output/exports/profiles.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

enum class Format : uint8_t { kPprof, kFolded, kMassif, kHeapSnapshot, kDot, kCsv };

constexpr std::pair<std::string_view, Format> kFormats[] = {
    {"pprof", Format::kPprof},   {"folded", Format::kFolded},
    {"massif", Format::kMassif}, {"heapsnapshot", Format::kHeapSnapshot},
    {"dot", Format::kDot},       {"csv", Format::kCsv}};

constexpr std::pair<std::string_view, output::FoldedValue> kFoldedValues[] = {{"bytes", output::FoldedValue::kBytes},
                                                                              {"count", output::FoldedValue::kCount}};

void refuse_idle_options(const Arguments& arguments, Format format) {
  const bool is_graph = format == Format::kHeapSnapshot || format == Format::kDot;
  const std::pair<std::string_view, bool> applies[] = {{"--by", format == Format::kCsv},
                                                       {"--value", format == Format::kFolded},
                                                       {"--why", format == Format::kDot},
                                                       {"--snapshot", is_graph},
                                                       {"--from", !is_graph},
                                                       {"--to", !is_graph},
                                                       {"--at", !is_graph && format != Format::kMassif}};
  for (const auto& [option, does] : applies) {
    if (!does && arguments.has(option))
      throw Error("{} does not apply to the format {}", option, arguments.text("--format"));
  }
}

void export_allocations(const Arguments& arguments, const trace::Reader& reader, Format format, OutputFile& file) {
  analysis::require_events(reader, "the format " + arguments.text("--format"));
  analysis::AllocationQuery query = allocation_query(arguments, reader);
  if (format != Format::kCsv) query.by = analysis::GroupBy::kStack;
  if (format == Format::kMassif) query.lifespan = analysis::Lifespan::kAtPeak;
  query.keep_freed = format == Format::kPprof;
  const analysis::Calls calls(reader.catalog());
  const analysis::AllocationAnswer answer = analysis::answer(reader, calls, query);
  const output::AllocationReport report{reader, calls, query, answer};
  if (format == Format::kPprof) output::write_pprof(file, report);
  if (format == Format::kFolded) output::write_folded(file, report, chosen(kFoldedValues, arguments.text("--value")));
  if (format == Format::kMassif) output::write_massif(file, report);
  if (format == Format::kCsv) output::write_csv(file, report);
}

void export_path(const trace::Reader& reader, const std::vector<size_t>& snapshots, const std::string& subject,
                 OutputFile& file) {
  const auto subjects = analysis::find_subjects(reader, snapshots, subject);
  if (!subjects) throw Error("no snapshot has '{}'{}", subject, analysis::type_suggestion(reader.catalog(), subject));
  const analysis::Retention retention(reader, *subjects);
  const std::vector<trace::NodeId> nodes = retention.largest(SIZE_MAX);
  const auto held = std::find_if(nodes.begin(), nodes.end(),
                                 [&](trace::NodeId node) { return retention.paths.holder(node) != trace::kNoNode; });
  if (held == nodes.end())
    throw Error("no path leads from a root to '{}'; 'heapscope why' says what holds it", subject);
  output::write_dot_path(file, retention.paths.links_to(*held));
}

void export_graph(const Arguments& arguments, const trace::Reader& reader, Format format, OutputFile& file) {
  analysis::require_every_block(reader, "a memory graph");
  const std::optional<int> pid = chosen_pid(arguments, reader.catalog());
  const std::vector<size_t> snapshots = snapshots_for_holders(arguments, reader);
  if (snapshots.empty()) throw Error("{}", analysis::why_no_verdict(reader, pid));
  if (format == Format::kHeapSnapshot) {
    const analysis::JudgedSnapshot judged(reader, snapshots[0]);
    output::write_heap_snapshot(file, judged.graph, judged.verdicts);
  } else if (arguments.has("--why")) {
    export_path(reader, snapshots, arguments.text("--why"), file);
  } else {
    const analysis::TraceLeaks leaks = arguments.has("--snapshot") ? analysis::find_leaks_in(reader, {snapshots[0]})
                                                                   : analysis::find_leaks(reader, pid);
    output::write_dot_cycles(file, leaks.cycles);
  }
}

int run_export(const Arguments& arguments) {
  const Format format = chosen(kFormats, arguments.text("--format"));
  refuse_idle_options(arguments, format);
  const trace::Reader reader = open_trace(arguments);
  tell_of_folded_events(reader);
  OutputFile file = open_output(arguments.text("--output"), {reader.path()});
  if (format == Format::kHeapSnapshot || format == Format::kDot) {
    export_graph(arguments, reader, format, file);
  } else {
    export_allocations(arguments, reader, format, file);
  }
  file.commit();
  return kSuccess;
}

}  // namespace

Command export_command() {
  std::vector<Option> options = with_range_options({
      trace_file_option(),
      {.name = "--format", .value = "FORMAT", .help = "What to write", .choices = names_of(kFormats), .required = true},
      {.name = "-o,--output", .value = "OUT", .help = "Where to write it; - is standard output", .required = true},
  });
  options.push_back(
      {.name = "--value", .value = "WHAT", .help = "What folded stacks add up", .choices = names_of(kFoldedValues)});
  options.push_back({.name = "--why",
                     .value = "TYPE|ADDRESS",
                     .help = "For dot: the path from a root, instead of the retain cycles"});
  options.push_back(snapshot_option("the largest (for cycles, the last)"));
  options.push_back(pid_option());
  options.push_back(process_option());
  options.push_back(wrapper_option());
  return {.name = "export",
          .summary = "Write a trace in another tool's format",
          .example =
              "heapscope export app.heapscope --format pprof --at peak -o heap.pb.gz\n"
              "heapscope export app.heapscope --format csv --by type -o types.csv\n"
              "heapscope export app.heapscope --format dot -o - | dot -Tsvg > cycles.svg",
          .options = std::move(options),
          .run = run_export};
}

}  // namespace heapscope::cli
