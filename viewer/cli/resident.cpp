#include "output/resident.h"

#include "analysis/events/resident.h"
#include "cli/trace_options.h"
#include "output/trace_facts.h"

namespace heapscope::cli {
namespace {

int run_resident(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  const std::vector<bool> processes = chosen_processes(arguments, reader);
  const trace::ResidentAccount& account = analysis::choose_account(reader, processes, arguments.text("--at"));
  const std::vector<const trace::ResidentAccount*> accounts = analysis::accounts_of(reader, processes);
  const analysis::Calls calls(reader.catalog());
  if (!arguments.has("--json")) {
    print(output::resident_text(calls, account, row_limit(arguments, 5)));
    print(output::other_accounts_text(reader, accounts, row_limit(arguments)));
    return kSuccess;
  }
  output::JsonWriter json(stdout);
  output::write_trace_facts(json.begin_object(), reader);
  output::write_resident(json, reader, calls, account, row_limit(arguments));
  json.key("accounts").begin_array();
  for (const trace::ResidentAccount* each : accounts) {
    json.begin_object().field("pid", reader.catalog().processes[each->process].pid).field("name", each->name);
    json.field("time", each->time).field("resident_bytes", each->resident_bytes).end_object();
  }
  json.end_array().end_object().finish();
  return kSuccess;
}

}  // namespace

Command resident_command() {
  return {
      .name = "resident",
      .summary = "Show why a process is larger than its live heap",
      .example = "heapscope resident app.heapscope\nheapscope resident app.heapscope --at exit",
      .options = trace_options({{.name = "--at",
                                 .value = "NAME",
                                 .help = "A snapshot's name, or 'largest' (default: the last snapshot that was asked "
                                         "for, else the widest gap)"}}),
      .run = run_resident};
}

}  // namespace heapscope::cli
