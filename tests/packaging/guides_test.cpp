#include <filesystem>
#include <set>

#include "support/checks.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

// Any failure ends the script, but a finding is what a guide wants to show.
constexpr const char* kGuidePrologue = R"sh(
set -eo pipefail
heapscope() { command heapscope "$@" || [[ $? == 1 && ($1 == leaks || $1 == check) ]]; }
set -x
)sh";

std::string shell_blocks_of(const std::string& page) {
  const std::string opening = "\n```sh\n";
  std::string script;
  for (size_t start = page.find(opening); start != std::string::npos; start = page.find(opening, start)) {
    start += opening.size();
    script += page.substr(start, page.find("```", start) - start);
  }
  return script;
}

bool has_tools_for(const std::string& script) {
  const auto lacks = [&](const char* tool) { return contains(script, tool) && !have_tool(tool); };
  return !lacks("swiftc") && !lacks("rustc");
}

}  // namespace

TEST_CASE("the commands in the guides run") {
  std::set<std::string> pages;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.insert(entry.path());
  }
  int guides = 0;
  for (const std::string& page : pages) {
    const std::string script = shell_blocks_of(read_file(page));
    if (script.empty() || !has_tools_for(script)) continue;

    // It looks like the top of the repository, but what the commands write stays out of that.
    const Scratch top;
    for (const char* folder : {"samples", "tests", "preload"}) {
      std::filesystem::copy(source_path(folder), top / folder, std::filesystem::copy_options::recursive);
    }
    std::filesystem::create_directory_symlink(build_path(""), top / "build");
    const Outcome outcome = run({"bash", "-c", kGuidePrologue + script}, {top.path()});
    INFO(page << "\n" << outcome.error);
    CHECK(outcome.status == 0);
    ++guides;
  }
  CHECK(guides > 0);
}

}  // namespace heapscope::test
