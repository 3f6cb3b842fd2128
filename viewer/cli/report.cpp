#include "web/report.h"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "cli/source_options.h"
#include "cli/suppression_options.h"
#include "cli/trace_options.h"
#include "support/output_file.h"
#include "support/text.h"
#include "support/units.h"
#include "web/sources.h"

namespace heapscope::cli {
namespace {

// Whoever passes a report on should know whose code is in it: the trace chose the files, and may be a stranger's.
void tell_of_sources(const std::vector<std::string>& files) {
  std::map<std::string, size_t> folders;
  for (const std::string& file : files) {
    ++folders[file.starts_with("/usr/include/") ? "/usr/include" : std::filesystem::path(file).parent_path().string()];
  }
  if (folders.empty()) fmt::print(stderr, "No source file was found; build with -g, or give --source-dir.\n");
  for (const auto& [folder, count] : folders) {
    fmt::print(stderr, "It holds lines of {} in {}\n", counted(count, "source file"), printable(folder));
  }
}

int run_report(const Arguments& arguments) {
  const trace::Reader reader = open_trace(arguments);
  const std::string path = arguments.text("--output", reader.path() + ".html");
  const bool with_sources = arguments.has("--source") || arguments.has("--source-dir");
  analysis::Suppressions suppressions = load_suppressions(arguments);
  std::vector<std::string> inputs = arguments.all("--suppressions");
  inputs.push_back(reader.path());
  OutputFile file = open_output(path, inputs);
  std::vector<std::string> included;
  const std::string sources =
      with_sources ? web::Sources(reader.catalog(), arguments.text("--source-dir")).excerpts_answer(included) : "";
  const std::string page = web::report_page(reader, std::move(suppressions), sources);
  file.write(page);
  file.commit();
  if (path != "-")
    fmt::print(stderr, "Wrote {} ({}); open it in a browser.\n", shell_quote(path), format_size(page.size()));
  if (with_sources) tell_of_sources(included);
  return kSuccess;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Write the findings, timeline, call trees and memory graph as one HTML file",
          .example = "heapscope report app.1234.heapscope -o report.html\nheapscope report app.1234.heapscope --source",
          .options = {trace_file_option(),
                      {.name = "-o,--output", .value = "OUT.html", .help = "The file to write; FILE.html by default"},
                      {.name = "--source", .help = "Include the source lines around those that the trace names"},
                      source_folder_option(),
                      process_option(),
                      wrapper_option(),
                      suppressions_option()},
          .run = run_report};
}

}  // namespace heapscope::cli
