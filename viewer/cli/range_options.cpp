#include "cli/range_options.h"

#include <algorithm>
#include <utility>

#include "cli/trace_options.h"
#include "support/error.h"
#include "support/units.h"

namespace heapscope::cli {
namespace {

using analysis::GroupBy;

constexpr std::pair<std::string_view, GroupBy> kGroupings[] = {
    {"function", GroupBy::kFunction}, {"stack", GroupBy::kStack},   {"type", GroupBy::kType},
    {"size", GroupBy::kSize},         {"thread", GroupBy::kThread}, {"module", GroupBy::kModule},
    {"category", GroupBy::kCategory}};

}  // namespace

std::vector<Option> with_range_options(std::vector<Option> own) {
  own.push_back({.name = "--by",
                 .value = "WHAT",
                 .help = "What a row is; the first is the default",
                 .choices = names_of(kGroupings)});
  own.push_back({.name = "--at", .value = "WHEN", .help = "Only blocks alive then: peak, end, a time or a mark"});
  own.push_back({.name = "--from", .value = "WHEN", .help = "Start at a time, such as 1.5s, or at a mark"});
  own.push_back({.name = "--to", .value = "WHEN", .help = "End at a time or a mark"});
  return own;
}

analysis::AllocationQuery allocation_query(const Arguments& arguments, const trace::Reader& reader) {
  analysis::AllocationQuery query{.scope = {.processes = chosen_processes(arguments, reader)},
                                  .by = chosen(kGroupings, arguments.text("--by"))};
  analysis::Scope& scope = query.scope;
  if (arguments.has("--from")) scope.from = parse_moment(reader, scope, arguments.text("--from"));
  if (arguments.has("--to")) scope.to = parse_moment(reader, scope, arguments.text("--to"));

  const std::string at = arguments.text("--at");
  if (at == "peak") {
    query.lifespan = analysis::Lifespan::kAtPeak;
  } else if (at == "end") {
    query.lifespan = analysis::Lifespan::kPersistent;
  } else if (arguments.has("--at")) {
    if (arguments.has("--to")) throw Error("--at {} and --to both say where to end; give one", at);
    query.lifespan = analysis::Lifespan::kAtMoment;
    scope.to = parse_moment(reader, scope, at);
  }
  if (arguments.has("--at")) query.order = analysis::Order::kPersistent;

  if (scope.from.time != analysis::kEnd.time && scope.from.time > reader.duration()) {
    throw Error("--from {} is after the end of the trace, which lasts {}", arguments.text("--from"),
                format_duration(reader.duration()));
  }
  if (arguments.has("--from") && time_of(reader, scope.from) > time_of(reader, scope.to)) {
    throw Error("the range ends before it starts, at {}", arguments.text("--from"));
  }
  return query;
}

}  // namespace heapscope::cli
