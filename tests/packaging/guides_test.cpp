#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "packaging/shown_output.h"
#include "support/checks.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

// Any failure ends the script. The status 1 of a finding passes only where the guide shows the output, and so the
// finding.
constexpr const char* kGuidePrologue = R"sh(
set -eo pipefail
heapscope() { command heapscope "$@" || [[ $? == 1 && ($1 == leaks || $1 == check) && $shows_output == true ]]; }
set -x
)sh";

// An `sh` block of a guide. A `text` block that follows it directly is an excerpt of what it prints.
struct Example {
  std::string commands;
  std::string shown_output;
};

std::vector<Example> examples_of(const std::string& page) {
  const std::string opening = "\n```sh\n", output_opening = "```\n\n```text\n";
  const auto block_at = [&](size_t start) { return page.substr(start, page.find("```", start) - start); };
  std::vector<Example> examples;
  for (size_t at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    Example& example = examples.emplace_back(Example{block_at(at + opening.size())});
    at += opening.size() + example.commands.size();
    if (page.compare(at, output_opening.size(), output_opening) == 0) {
      example.shown_output = block_at(at + output_opening.size());
    }
  }
  return examples;
}

bool has_tools_for(const std::string& script) {
  const auto lacks = [&](const char* tool) { return contains(script, tool) && !have_tool(tool); };
  return !lacks("swiftc") && !lacks("rustc");
}

// Returns how many outputs were compared.
int check_guide(const std::string& page) {
  const std::vector<Example> examples = examples_of(read_file(page));
  std::string script;
  for (const Example& example : examples) {
    script += fmt::format("shows_output={}\n{}printf '\\f'\n", !example.shown_output.empty(), example.commands);
  }
  if (script.empty() || !has_tools_for(script)) return 0;

  // The folder looks like the top of the repository, but what the commands write stays out of the real one.
  const Scratch top;
  for (const char* folder : {"samples", "tests", "preload"}) {
    std::filesystem::copy(source_path(folder), top / folder, std::filesystem::copy_options::recursive);
  }
  std::filesystem::create_directory_symlink(build_path(""), top / "build");
  const Outcome outcome = run({"bash", "-c", kGuidePrologue + script}, {top.path()});
  INFO(page << "\n" << outcome.error);
  CHECK(outcome.status == 0);

  const Arguments outputs = absl::StrSplit(outcome.output, '\f');
  int compared = 0;
  for (size_t index = 0; index < examples.size() && index < outputs.size(); ++index) {
    if (examples[index].shown_output.empty()) continue;
    INFO("The commands print:\n" << outputs[index]);
    const auto missing = first_line_not_printed(examples[index].shown_output, outputs[index]);
    INFO("Not among it: " << missing.value_or(""));
    CHECK(!missing);
    ++compared;
  }
  return compared;
}

}  // namespace

TEST_CASE("the commands in the guides run, and print what the guides show") {
  std::set<std::string> pages;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.insert(entry.path());
  }
  int compared = 0;
  for (const std::string& page : pages) compared += check_guide(page);
  CHECK(compared > 0);
}

TEST_CASE("shown output may differ from the real output only in what varies between runs and systems") {
  const auto fits = [](const char* shown, const char* printed) { return !first_line_not_printed(shown, printed); };
  CHECK(fits("noon  30.6 ms  at 0x5640\n", "before\nnoon 1.20 s at 0x7f12ab\nafter\n"));
  CHECK(fits("app (11794) ended", "app (7) ended"));
  CHECK(fits("990 kB in 1,000 blocks, 96%", "1.01 MB in 1,020 blocks, 95%"));
  CHECK(fits("a\n…\nd … g", "a\nb\nc\nd e f g"));
  CHECK_FALSE(fits("a\nd", "a\nb\nd"));
  CHECK_FALSE(fits("b\n…\na", "a\nb"));
  CHECK_FALSE(fits("164 kB lost", "164 B lost"));
  CHECK_FALSE(fits("+210 kB", "-210 kB"));
  CHECK_FALSE(fits("in 40 blocks", "in 41 blocks"));
  CHECK_FALSE(fits("in main  leak.c:147", "in main  leak.c:148"));
  CHECK_FALSE(fits("weaken: self", "weaken: self or Screen.button"));
}

}  // namespace heapscope::test
