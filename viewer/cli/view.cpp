#include <fmt/core.h>

#include <cstdio>

#include "cli/source_options.h"
#include "cli/suppression_options.h"
#include "cli/trace_options.h"
#include "record/control/client.h"
#include "support/error.h"
#include "web/server.h"

namespace heapscope::cli {
namespace {

int run_view(const Arguments& arguments) {
  const uint64_t port = arguments.count("--port").value_or(0);
  if (port > UINT16_MAX) throw Error("--port must be at most {}", UINT16_MAX);
  web::Session session(arguments.text("FILE"), arguments.text("--source-dir"), load_suppressions(arguments).entries(),
                       arguments.all("--process"), arguments.all("--wrapper"));
  const auto announce = [](const std::string& url) {
    fmt::print(stderr,
               "Open this address in a browser. Anyone on this machine who has it can read the trace. Ctrl-C stops.\n");
    print(url + "\n");
    std::fflush(stdout);
  };
  web::serve(session, {.port = static_cast<int>(port),
                       .on_listening = announce,
                       .mark = [](int pid) { record::ask_recorder(pid, record::RequestKind::kMark); },
                       .snapshot = [](int pid) { record::ask_recorder(pid, record::RequestKind::kSnapshot); }});
  return kSuccess;
}

}  // namespace

Command view_command() {
  return {.name = "view",
          .summary = "Serve the report on loopback, with exact answers for any range and object",
          .example = "heapscope view app.1234.heapscope",
          .options = {trace_file_option(),
                      {.name = "--port", .value = "N", .help = "Listen on this port instead of any free one"},
                      source_folder_option(),
                      process_option(),
                      wrapper_option(),
                      suppressions_option()},
          .run = run_view};
}

}  // namespace heapscope::cli
