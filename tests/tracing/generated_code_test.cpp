#include <nlohmann/json.hpp>

#include <cstdio>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

// For a program that prints its pid.
Recording record_with_perf_map(const Scratch& scratch, const Arguments& command) {
  Recording recording = record(scratch, command);
  REQUIRE(recording.outcome.status == 0);
  std::remove(("/tmp/perf-" + std::to_string(std::stoi(recording.outcome.output)) + ".map").c_str());
  return recording;
}

// How many blocks of this size were allocated below all these functions, innermost first.
int64_t blocks_below(const Recording& recording, int64_t size, const std::vector<std::string>& functions) {
  int64_t count = 0;
  const nlohmann::json rows = recording.ask("allocations", {"--by", "stack", "--match", functions.front()}).at("rows");
  for (const nlohmann::json& row : rows) {
    auto wanted = functions.begin();
    for (const nlohmann::json& frame : row.at("stack")) {
      if (wanted != functions.end() && frame.at("function") == *wanted) ++wanted;
    }
    if (wanted == functions.end() && row.at("bytes") == row.at("count").get<int64_t>() * size) {
      count += row.at("count").get<int64_t>();
    }
  }
  return count;
}

TEST_CASE("a stack goes on through generated code only where that keeps a frame pointer") {
  const Scratch scratch;
  const std::string program =
      compile(scratch, source_path("tests/tracing/programs/generated_code.c"), "cc -O0 $SRC -o $OUT");
  const Recording recording = record_with_perf_map(scratch, {program});
  CHECK(blocks_below(recording, 1001, {"keeps()", "call", "main"}) == 1);
  CHECK(blocks_below(recording, 2002, {"leaves()", "(stack cut short)"}) == 1);
  CHECK(recording.ask("summary").at("complete") == true);
}

TEST_CASE("node's stacks have its JavaScript functions") {
  const Scratch scratch;
  const Recording recording =
      record_with_perf_map(scratch, {"node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                                     source_path("tests/tracing/programs/uploads.js")});
  CHECK(blocks_below(recording, 5000, {"onUpload", "serve", "_start"}) == 100);
  const nlohmann::json rows = recording.ask("allocations", {"--by", "stack", "--match", "onUpload"}).at("rows");
  const nlohmann::json frame = row_of(rows.at(0).at("stack"), "function", "onUpload");
  CHECK(frame.at("file") == source_path("tests/tracing/programs/uploads.js"));
  CHECK(frame.at("line") == 3);
}

TEST_CASE("Java's stacks have its compiled methods") {
  if (!have_tool("javac")) return;
  const Scratch scratch;
  const std::string classes =
      compile(scratch, source_path("tests/tracing/programs/Squeeze.java"), "javac -d $OUT $SRC");
  const Recording recording = record_with_perf_map(
      scratch, {"java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet",
                "-XX:CompileCommand=compileonly,Squeeze::onUpload", "-cp", classes, "Squeeze"});
  // The first calls may run before the code that stays.
  CHECK(blocks_below(recording, 65536, {"Squeeze.onUpload()", "Interpreter", "start_thread"}) >= 90);
  const nlohmann::json rows = recording.ask("allocations").at("rows");
  CHECK(row_of(rows, "function", "Squeeze.onUpload()").at("bytes") > 90 * 65536);
}

}  // namespace
}  // namespace heapscope::test
