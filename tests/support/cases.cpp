#include "support/cases.h"

#include <absl/strings/str_split.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <set>

#include "support/case_checks.h"
#include "support/catch.h"
#include "support/error.h"
#include "support/machine.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

struct CaseResult {
  std::string label;
  std::string complaint;  // empty if the check passed
};

struct CaseBuild {
  std::string source;
  std::string line;
  std::vector<CaseResult> results;
};

std::vector<std::string> header_lines(const std::string& source, const std::string& key) {
  const std::string prefix = "// " + key + ": ";
  std::vector<std::string> values;
  for (const absl::string_view line : absl::StrSplit(read_file(source), '\n')) {
    if (std::string text(line); text.starts_with(prefix)) values.push_back(text.substr(prefix.size()));
  }
  return values;
}

// Catch's assertions are for one thread, so a worker only collects what went wrong.
std::string complaint_of(const std::function<void()>& check) {
  try {
    check();
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

void run_case_build(CaseBuild& build, const ProgramCheck& also) {
  const Scratch scratch;
  std::string program;
  build.results.push_back({"builds", complaint_of([&] { program = compile(scratch, build.source, build.line); })});
  if (program.empty()) return;

  for (const CaseRun& run : runs_of(build.source)) {
    build.results.push_back({run.label, complaint_of([&] { check_run(scratch, program, run); })});
  }
  const std::vector<std::string> cases = header_lines(build.source, "case");
  if (!also || cases.empty()) return;
  const std::string argument = cases.front().substr(0, cases.front().find(' '));
  const Arguments command = argument == "-" ? Arguments{program} : Arguments{program, argument};
  build.results.push_back({argument, complaint_of([&] { also(scratch, command); })});
}

std::set<std::string> case_sources(const std::string& kind, const std::string& suffix) {
  std::set<std::string> sources;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/cases/" + kind))) {
    const std::string path = entry.path();
    if (!entry.is_regular_file() || !path.ends_with(suffix)) continue;
    if (!header_lines(path, "expect").empty() || !header_lines(path, "case").empty()) sources.insert(path);
  }
  return sources;
}

}  // namespace

std::vector<std::string> builds_of(const std::string& source) {
  const std::vector<std::string> lines = header_lines(source, "build");
  return lines.empty() ? usual_builds(source) : lines;
}

std::vector<CaseRun> runs_of(const std::string& source) {
  std::vector<CaseRun> runs;
  if (const auto expects = header_lines(source, "expect"); !expects.empty()) {
    const auto exit = header_lines(source, "exit");
    runs.push_back(run_for_sites(exit.empty() ? 0 : std::stoi(exit[0]), expects, header_lines(source, "caller")));
  }
  for (const std::string& line : header_lines(source, "case")) runs.push_back(run_for_case_line(line));
  return runs;
}

void prepare_objective_c() {
  // To read Debian 13's configuration GNUstep runs a Perl script, and Perl has leaks of its own.
  setenv("GNUSTEP_CONFIG_FILE", "/nonexistent", 1);
  // .setup/get-objfw unpacks ObjFW in the build folder where it cannot install it.
  const std::string flags = fmt::format("-isystem {0}/include -L{0}/lib/{1} -Wl,--disable-new-dtags,-rpath,{0}/lib/{1}",
                                        build_path("objfw/usr"), machine_triplet());
  setenv("OBJFW_FLAGS", flags.c_str(), 1);
}

void check_inspected_case(const std::string& file, Subject subject) {
  if (file.ends_with(".swift") && !have_tool("swiftc")) return;
  if (file.ends_with(".rs") && !have_tool("rustc")) return;
  const std::string source = source_path("tests/cases/" + file);
  const Scratch scratch;
  const std::string program = compile(scratch, source, builds_of(source).front());
  for (const std::string& line : header_lines(source, "case")) {
    const std::string complaint = complaint_of([&] { check_inspected_case_line(scratch, program, line, subject); });
    INFO(source << "\n" << line << "\n" << complaint);
    CHECK(complaint.empty());
  }
}

void check_cases(const std::string& kind, const std::string& suffix, const ProgramCheck& also) {
  const std::set<std::string> sources = case_sources(kind, suffix);
  REQUIRE(!sources.empty());
  if (sources.begin()->ends_with(".swift") && !have_tool("swiftc")) return;
  if (sources.begin()->ends_with(".rs") && !have_tool("rustc")) return;

  const char* only = std::getenv("HEAPSCOPE_CASE");
  std::vector<CaseBuild> builds;
  for (const std::string& source : sources) {
    if (only != nullptr && source.find(only, source.rfind('/')) == std::string::npos) continue;
    std::vector<std::string> lines = builds_of(source);
    if (also) lines.resize(1);
    for (const std::string& line : lines) builds.push_back({source, line});
  }

  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < builds.size(); index = next++) run_case_build(builds[index], also);
  };
  std::future<void> second = std::async(std::launch::async, work);
  work();
  second.get();

  for (const CaseBuild& build : builds) {
    for (const CaseResult& result : build.results) {
      INFO(build.source << "\n" << build.line << "\n" << result.label << "\n" << result.complaint);
      CHECK(result.complaint.empty());
    }
  }
}

}  // namespace heapscope::test
