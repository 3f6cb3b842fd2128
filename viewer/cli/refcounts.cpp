#include "output/refcounts.h"

#include <algorithm>

#include "analysis/graph/subjects.h"
#include "analysis/replay/event_need.h"
#include "cli/snapshot_options.h"
#include "cli/trace_options.h"
#include "support/error.h"

namespace heapscope::cli {
namespace {

constexpr const char* kCounted = "TYPE|ADDRESS";

trace::BlockNumber block_at_address(const Arguments& arguments, const trace::Reader& reader,
                                    const std::string& address) {
  const auto found = analysis::find_subjects(reader, snapshots_for_holders(arguments, reader), address);
  if (!found) throw Error("no snapshot has a block at {}", address);
  return found->graph.block(found->nodes[0]).number;
}

std::vector<bool> counted_types(const trace::Catalog& catalog, const std::string& name) {
  if (name.empty()) return {};
  std::vector<bool> types = analysis::types_named(catalog, name);
  if (std::find(types.begin(), types.end(), true) != types.end()) return types;
  throw Error("the trace has no type '{}'{}", name, analysis::type_suggestion(catalog, name));
}

int run_refcounts(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  tell_of_folded_events(reader);
  analysis::require_events(reader, "following reference counts");
  analysis::require_every_block(reader, "following reference counts");
  if (reader.totals().count_events == 0 && reader.catalog().settings.refcounts.empty()) {
    throw Error("{} holds no retains or releases; record with --refcounts", reader.path());
  }
  const analysis::Scope scope{.processes = chosen_processes(arguments, reader)};
  const analysis::Calls calls(reader.catalog());
  const std::string subject = arguments.text(kCounted);
  output::CountReport report{.reader = reader, .calls = calls, .limit = row_limit(arguments, subject.empty() ? 10 : 6)};

  std::optional<trace::BlockNumber> block = arguments.count("--block");
  if (block && !subject.empty()) throw Error("--block and '{}' both say what to show; give one", subject);
  if (subject.starts_with("0x")) block = block_at_address(arguments, reader, subject);
  if (!block) {
    report.ranking = analysis::rank_counts(reader, scope, counted_types(reader.catalog(), subject));
    const std::vector<analysis::Survivor>& survivors = report.ranking.survivors;
    if (!subject.empty()) block = survivors.empty() ? report.ranking.first_counted : survivors[0].block;
  }
  if (block) {
    report.history = std::move(analysis::histories(reader, calls, {*block})[0]);
    if (*block < reader.kept_from().next_block) {
      throw Error("block {} was allocated before the kept events, which run {}", *block,
                  analysis::kept_events_phrase(reader));
    }
    if (report.history->entries.empty()) throw Error("the trace has no block {}", *block);
  }

  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_refcounts(json, report);
  } else {
    print(output::refcounts_text(report));
  }
  return kSuccess;
}

}  // namespace

Command refcounts_command() {
  return {.name = "refcounts",
          .summary = "Show where retains and releases happen, and one object's history",
          .example =
              "heapscope refcounts app.heapscope\n"
              "heapscope refcounts app.heapscope Session\n"
              "heapscope refcounts app.heapscope 0x55d0c8a3e2a0",
          .options = trace_options(
              {{.name = kCounted, .help = "Only this type, or the object at an address that 'leaks' or 'why' gave"},
               {.name = "--block", .value = "N", .help = "The object with this number, also one that was freed"}}),
          .run = run_refcounts};
}

}  // namespace heapscope::cli
