// The two steps of the script known-answers, as test cases that run only when they are named.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <filesystem>

#include "support/cases.h"
#include "support/catch.h"
#include "support/error.h"

namespace heapscope::test {
namespace {

// The run's name is the stem of the files that it leaves. The subshells keep the shell's own remark on a signal out of
// those files.
constexpr const char* kScriptStart = R"sh(cd "$(dirname "$0")" || exit
run() {
  name=$1 options=$2
  shift 2
  echo "$name"
  (timeout "${TIMEOUT:-300}" "$@" >"$name.plain.output" 2>"$name.plain.error" </dev/null) 2>/dev/null
  echo $? >"$name.plain.status"
  (timeout "${TIMEOUT:-300}" heapscope record -o "$name.heapscope" $options -- "$@" \
    >"$name.traced.output" 2>"$name.traced.error" </dev/null) 2>/dev/null
  echo $? >"$name.traced.status"
}
)sh";

std::string programs_folder() {
  const char* folder = std::getenv("HEAPSCOPE_PROGRAMS");
  if (folder == nullptr) throw Error("tests/systems.d/lib/known-answers runs this program");
  return folder;
}

std::vector<std::string> listed_cases() {
  return absl::StrSplit(read_file(programs_folder() + "/cases"), '\n', absl::SkipEmpty());
}

Outcome read_outcome(const std::string& stem) {
  return {std::stoi(read_file(stem + ".status")), read_file(stem + ".output"), read_file(stem + ".error")};
}

}  // namespace

TEST_CASE("build", "[.]") {
  std::string script = kScriptStart;
  for (const std::string& name : listed_cases()) {
    const std::string source = source_path("tests/cases/" + name);
    const Scratch scratch;
    const std::string program = std::filesystem::path(compile(scratch, source, builds_of(source).front())).filename();
    std::filesystem::create_directories(programs_folder() + "/" + name);
    std::filesystem::copy(scratch.path(), programs_folder() + "/" + name, std::filesystem::copy_options::recursive);
    int number = 0;
    for (const CaseRun& run : runs_of(source)) {
      script += fmt::format("run {0}/{1} '{2}' \"$PWD/{0}/{3}\" {4}\n", name, ++number, absl::StrJoin(run.options, " "),
                            program, absl::StrJoin(run.arguments, " "));
    }
    CHECK(number > 0);
  }
  write_file(programs_folder() + "/run", script);
}

TEST_CASE("judge", "[.]") {
  const char* left_out = std::getenv("LEFT_OUT");
  for (const std::string& name : listed_cases()) {
    int number = 0;
    for (const CaseRun& run : runs_of(source_path("tests/cases/" + name))) {
      const std::string stem = fmt::format("{}/{}/{}", programs_folder(), name, ++number);
      if (left_out != nullptr && run.label == left_out) continue;
      const auto judge = [&] {
        const Recording recording = {stem + ".heapscope", read_outcome(stem + ".traced")};
        require_unchanged(read_outcome(stem + ".plain"), recording.outcome, run.status);
        run.check(recording);
      };
      INFO(stem << "\n" << run.label);
      CHECK_NOTHROW(judge());
    }
  }
}

}  // namespace heapscope::test
