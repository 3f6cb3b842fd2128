#include "output/allocations.h"

#include <algorithm>

#include "analysis/replay/event_need.h"
#include "cli/range_options.h"
#include "cli/trace_options.h"

namespace heapscope::cli {
namespace {

using analysis::Order;

constexpr std::pair<std::string_view, Order> kOrders[] = {{"bytes", Order::kBytes},
                                                          {"count", Order::kCount},
                                                          {"persistent", Order::kPersistent},
                                                          {"transient", Order::kTransient},
                                                          {"peak", Order::kPeak}};

int run_allocations(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  analysis::require_events(reader, "listing allocations");
  analysis::AllocationQuery query = allocation_query(arguments, reader);
  if (arguments.has("--sort")) query.order = chosen(kOrders, arguments.text("--sort"));
  query.match = arguments.text("--match");
  query.limit = row_limit(arguments, query.by == analysis::GroupBy::kStack ? 6 : 20);
  const size_t depth = std::max<size_t>(arguments.count("--depth").value_or(4), 1);

  const analysis::Calls calls(reader.catalog());
  const analysis::AllocationAnswer answer = analysis::answer(reader, calls, query);
  const output::AllocationReport report{reader, calls, query, answer};
  tell_of_folded_events(reader);
  if (arguments.has("--json")) {
    output::JsonWriter json(stdout);
    output::write_allocations(json, report);
  } else {
    print(output::allocations_text(report, depth));
  }
  return kSuccess;
}

}  // namespace

Command allocations_command() {
  std::vector<Option> options = with_range_options({});
  options.push_back({.name = "--sort", .value = "ORDER", .help = "What comes first", .choices = names_of(kOrders)});
  options.push_back({.name = "--match",
                     .value = "TEXT",
                     .help = "Only rows with this in their name, or in a function of their stack"});
  options.push_back({.name = "--depth", .value = "N", .help = "Lines of each stack in text (4)"});
  return {.name = "allocations",
          .summary = "Show who allocated what",
          .example =
              "heapscope allocations app.heapscope --at peak\n"
              "heapscope allocations app.heapscope --by stack --match parse_row\n"
              "heapscope allocations app.heapscope --by type --from warm --to 90s",
          .options = trace_options(std::move(options)),
          .run = run_allocations};
}

}  // namespace heapscope::cli
